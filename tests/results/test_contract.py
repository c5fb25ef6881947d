"""What every result promises."""

import dataclasses
import gc
import json
import pickle
import weakref

import bootfold as bf
import numpy as np
import pytest
from bootfold.models import KNNRegressor, Linear, Logistic
from matplotlib import pyplot
from support import normal

ODD = "<b>$a_$</b>"


def odd_loss(truth, prediction):
    return abs(truth - prediction)


CALLS = {
    "bootstrap": lambda x, y: bf.bootstrap(x, {ODD: "mean"}, alternative="less"),
    "one statistic": lambda x, y: bf.bootstrap({ODD: x}, bf.stats.median(ODD)),
    "groups": lambda x, y: bf.bootstrap(
        {"x": x, ODD: np.where(y > 0, ODD, "b")}, {ODD: "mean", "std": "std"}, by=ODD
    ),
    "without replicates": lambda x, y: bf.bootstrap(x, "mean", keep_replicates=False),
    "jackknife": lambda x, y: bf.jackknife({ODD: x, "y": y}, "mean"),
    "simulate": lambda x, y: bf.simulate(lambda rng: rng.normal(size=9), {ODD: "mean"}),
    "permutation_test": lambda x, y: bf.permutation_test((x, y), {ODD: "median"}),
    "grouped test": lambda x, y: bf.permutation_test(x, labels=y > 0, by=[ODD, "b"] * 30),
    "cross_validate": lambda x, y: bf.cross_validate(
        Linear(), x, y, loss=["mse", odd_loss], training=True
    ),
    "tune": lambda x, y: bf.tune(KNNRegressor(), {"k": [1, 5]}, x, y),
    "tune by text": lambda x, y: bf.tune(
        Linear(), [{"degree": [1]}, {"ridge": [2.0]}], x, y, test=(x, y)
    ),
    "compare": lambda x, y: bf.compare({ODD: Linear(), "_other": KNNRegressor()}, x, y),
    "tune_threshold": lambda x, y: bf.tune_threshold(Logistic(), x, y > 0, loss=bf.Costs(2)),
    "bootstrap_error": lambda x, y: bf.bootstrap_error(Linear(), x, y, method="oob"),
    "leak_check": lambda x, y: bf.leak_check(lambda x, y: x, x, y),
    "ols": lambda x, y: bf.ols({ODD: x}, y),
    "logistic": lambda x, y: bf.logistic({ODD: x}, y > 0),
    "classical_variance": lambda x, y: bf.classical_variance(x),
}


@pytest.fixture(params=CALLS.values(), ids=CALLS)
def result(request):
    x, y = normal(60), normal(60, seed=1)
    result, inputs = request.param(x, y), [weakref.ref(x), weakref.ref(y)]
    del x, y
    gc.collect()
    assert [reference() for reference in inputs] == [None, None]
    return result


def test_it_is_immutable_before_and_after_pickling(result):
    restored = pickle.loads(pickle.dumps(result))
    assert restored.to_dict() == result.to_dict()
    for copy in (result, restored):
        with pytest.raises(dataclasses.FrozenInstanceError):
            copy.seed = 0
        values = [getattr(copy, name) for name in dir(copy) if not name.startswith("_")]
        assert not any(value.flags.writeable for value in values if isinstance(value, np.ndarray))


def test_it_exports_strict_json_and_any_kind_of_frame(result):
    stored = result.to_dict()
    assert json.loads(json.dumps(stored, allow_nan=False)) == stored
    assert (stored["format"], stored["version"]) == (1, bf.__version__)
    assert (
        list(result.to_frame("pandas").columns)
        == result.to_frame("polars").columns
        == result.to_frame("pyarrow").column_names
    )


def test_text_stays_text_in_html_and_plots(result):
    html = result._repr_html_()
    assert "<b>" not in html
    assert ("&lt;b&gt;" in html) == (ODD in repr(result))
    if hasattr(result, "plot"):
        figure, ax = pyplot.subplots()
        assert result.plot(ax) is ax
        # Read as mathematics, the name would fail here.
        figure.canvas.draw()
        assert ax.has_data()
        pyplot.close(figure)
