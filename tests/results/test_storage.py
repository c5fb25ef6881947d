"""Stored results open again, whether this version wrote them or 0.1.0 did."""

import copy
import dataclasses
import json
import pickle
import re
from datetime import date
from pathlib import Path

import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from bootfold.models import KNNRegressor, Linear, Logistic
from matplotlib.figure import Figure
from results.stored.write import CALLS, X, Y, compute
from support import refused

RELEASED = Path(__file__).parent / "stored" / "0.1.0"


def released(name):
    return json.loads((RELEASED / f"{name}.json").read_text("utf-8"))


def through_json(result):
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


def stored_afresh(result):
    """From the result's attributes, which a copy has without the dict that they came from."""
    return dataclasses.replace(result).to_dict()


def drawing(result):
    """The labels and the lines of a result's plot."""
    ax = result.plot(Figure().subplots())
    return (
        [ax.get_xlabel(), ax.get_ylabel(), *map(str, ax.get_xticklabels())],
        [line.get_xydata() for line in ax.lines],
        len(ax.patches),
    )


def parts(result):
    return [result[key] for key in result] if hasattr(result, "__getitem__") else []


def assert_holds(actual, expected):
    """Every stored value is there. Those that are derived may differ by rounding."""
    if isinstance(expected, dict):
        for key in expected:
            assert_holds(actual[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-12)
    else:
        assert (actual, type(actual)) == (expected, type(expected))


def test_every_kind_of_result_is_covered():
    kinds = {name for name in bf.__all__ if name.endswith("Result")}
    assert {type(compute(name)).__name__ for name in CALLS} == kinds


@pytest.mark.parametrize("name", CALLS)
def test_a_reopened_result_is_like_the_original(name):
    original = compute(name)
    stored = through_json(original)
    reopened = pickle.loads(pickle.dumps(bf.from_dict(stored)))
    assert type(reopened) is type(original)
    assert reopened.to_dict() == stored_afresh(reopened) == stored
    assert getattr(reopened, "model", None) is None
    assert repr(reopened) == repr(original)
    assert list(map(repr, parts(reopened))) == list(map(repr, parts(original)))
    frame = original.to_frame("pandas")
    if name == "bootstrap_dates":
        frame["day"] = frame["day"].astype(str)
    pd.testing.assert_frame_equal(reopened.to_frame("pandas"), frame)
    if hasattr(original, "plot"):
        np.testing.assert_equal(drawing(reopened), drawing(original))
    if hasattr(original, "held_out"):
        np.testing.assert_equal(dict(reopened.held_out), dict(original.held_out))
        np.testing.assert_equal(reopened.predictions, original.predictions)


@pytest.mark.parametrize("name", CALLS)
def test_what_the_first_release_stored_opens_whole(name):
    stored = released(name)
    result = bf.from_dict(stored)
    assert result.to_dict() == stored
    assert_holds(stored_afresh(result), stored)
    assert {part.to_dict()["version"] for part in parts(result)} <= {"0.1.0"}
    assert len(result.to_frame("polars")) > 0
    if hasattr(result, "plot"):
        assert result.plot(Figure().subplots()).has_data()


@pytest.mark.parametrize("name", CALLS)
def test_what_the_first_release_stored_prints_as_it_did(name):
    expected = (RELEASED / f"{name}.txt").read_text("utf-8").removesuffix("\n")
    printed = repr(bf.from_dict(released(name)))
    if not name.startswith("permutation"):
        assert printed == expected
        return
    # It stored neither the order of the samples nor the names of the groups' columns.
    expected = re.sub(r"\nThe first sample is .*", "", expected)
    expected = re.sub(r"\nuneven, half", "\ngroup_0, group_1", expected)
    expected = re.sub(r"\n(uneven|lonely)", "\ngroup", expected)
    assert printed.split() == expected.split()


def test_a_reopened_results_frame_names_the_version_that_computed_it():
    frame = bf.from_dict(released("bootstrap_one")).to_frame("pandas")
    assert frame["version"].tolist() == ["0.1.0"]


def test_the_first_releases_probabilities_get_their_classes():
    stored = released("validation_several_classes")
    columns = bf.from_dict(stored).held_out
    elm = [row[1] for row in stored["held_out"]["probability"]]
    assert columns["probability[elm]"].tolist() == elm


def test_a_group_that_became_text_is_found_by_its_first_key():
    original = compute("bootstrap_dates")
    day = date(2024, 1, 2)
    reopened = bf.from_dict(through_json(original))
    assert day in reopened
    assert reopened[day].estimate == reopened["2024-01-02"].estimate == X[6:].mean()


class Shifted:
    """A model whose one setting can be anything."""

    setting = None

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), len(repr(self.setting)))


class Alike:
    def __str__(self):
        return "alike"


@pytest.mark.parametrize(
    "call",
    [
        lambda: bf.tune(Shifted(), {"setting": [[1], (1,), Linear(), {1: 2}, np.nan]}, X, Y, cv=3),
        lambda: bf.tune(Shifted(), {"setting": ["inf", np.inf, date(2024, 1, 1)]}, X, Y, cv=3),
        lambda: bf.compare({Alike(): KNNRegressor(5), Alike(): Linear()}, X, 2 * X, cv=3),
        lambda: bf.cross_validate(Logistic(), X, [date(2024, 1, 1), date(2024, 1, 2)] * 6, cv=3),
    ],
    ids=["objects as settings", "infinite settings", "objects as names", "dates as classes"],
)
def test_values_that_json_lacks_print_and_plot_as_they_did(call):
    original = call()
    reopened = bf.from_dict(through_json(original))
    assert repr(reopened) == repr(original)
    np.testing.assert_equal(drawing(reopened), drawing(original))


def test_tuples_and_infinities_come_back_as_settings():
    original = bf.tune(Shifted(), {"setting": [(8, 4), np.inf]}, X, Y, cv=3)
    reopened = bf.from_dict(through_json(original))
    assert reopened.candidates == [{"setting": (8, 4)}, {"setting": np.inf}]


def test_keys_from_a_later_version_are_kept_and_the_dict_is_not_shared():
    stored = released("ols") | {"version": "9.0.0", "later": [1]}
    expected = copy.deepcopy(stored)
    result = bf.from_dict(stored)
    stored["later"].clear()
    result.to_dict()["residuals"].clear()
    assert result.to_dict() == expected
    assert not result.residuals.flags.writeable


@pytest.mark.parametrize("name", CALLS)
def test_any_damaged_key_is_refused_clearly_or_does_no_harm(name):
    stored = released(name)
    for key in stored:
        rest = {other: value for other, value in stored.items() if other != key}
        for damaged in [rest, *(rest | {key: junk} for junk in (None, "junk", [], [[1], 2], {}))]:
            try:
                result = bf.from_dict(damaged)
            except ValueError as error:
                assert re.match("stored |the stored [A-Za-z]+ is damaged", str(error))
            else:
                assert repr(result)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"n_omitted": "0"}, "'n_omitted' cannot be read (expected int, not str)"),
        ({"residuals": 1.5}, "'residuals' cannot be read (expected list, not float)"),
    ],
)
def test_damage_is_located(change, cause):
    with refused(f"the stored OLSResult is damaged: {cause}; pass what to_dict() gave, unchanged"):
        bf.from_dict(released("ols") | change)
