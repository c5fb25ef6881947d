"""Statistics, labels and columns of scores keep their identity."""

import bootfold as bf
import numpy as np
import pandas as pd
import polars as pl
import pytest
from bootfold import stats
from sklearn import metrics

X = np.array([1.0, 2, 3, 4, 10])


@pytest.mark.parametrize(
    ("statistics", "expected"),
    [
        ([stats.proportion(above=1), stats.proportion(above=3)], [0.8, 0.4]),
        ([stats.trimmed_mean(cut=0.1), stats.trimmed_mean(cut=0.2)], [4, 3]),
        ([stats.var(), stats.var(ddof=0)], [12.5, 10]),
        (["var", np.var], [12.5, 10]),
        ([stats.proportion(positive=1) * 2, stats.proportion(positive=2) * 3], [0.4, 0.6]),
        ([stats.mean() + 1, stats.mean() + (1 + 2**-45)], [5, 5 + 2**-45]),
        (
            [stats.quantile(q=0.9999991), stats.quantile(q=0.9999992)],
            np.quantile(X, [0.9999991, 0.9999992]),
        ),
        (["mean", "mean"], [4, 4]),
        ({1: "mean", "1": "median"}, [4, 3]),
        (lambda x: {1: x.mean(), "1": x.max()}, [4, 10]),
    ],
)
def test_statistics_that_differ_have_names_that_differ(statistics, expected):
    result = bf.simulate(lambda rng: X, statistics, n_samples=2)
    np.testing.assert_allclose(result.mean, expected, rtol=1e-15)
    assert len(set(result.names)) == 2


def test_names_are_spelled_in_full_only_where_they_would_clash():
    statistics = [stats.proportion(above=1), stats.proportion(above=3), stats.var(ddof=0)]
    result = bf.bootstrap(X, statistics, rng=1)
    assert result.names == ("proportion(above=1.0)", "proportion(above=3.0)", "var")
    assert list(result) == list(result.names)
    assert ("var" in result, "mean" in result) == (True, False)


def test_a_grouped_result_iterates_over_its_groups():
    data = {"x": np.arange(12.0), "arm": [0, 1] * 6, "site": ["a"] * 6 + ["b"] * 6}
    for result in (
        bf.bootstrap(data, stats.mean("x"), by="site"),
        bf.permutation_test(data, stats.mean("x"), labels="arm", by="site"),
    ):
        assert list(result) == ["a", "b"]
        assert ("a" in result, "c" in result) == (True, False)


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_huge_labels_stay_apart(form):
    labels = 2**60 + np.arange(4)
    data = form({"t": labels, "p": labels[::-1].copy()})
    statistics = [stats.accuracy("t", "p"), stats.proportion("t", positive=2**60 + 1)]
    assert bf.jackknife(data, statistics).estimate.tolist() == [0, 0.25]
    stream = bf.StreamingBootstrap(statistics, rng=1).update(data)
    with pytest.warns(RuntimeWarning, match="undefined"):
        assert stream.result(max_failed=0.1).estimate.tolist() == [0, 0.25]


def test_a_float32_is_not_above_its_own_value():
    values = np.array([0.1, 0.1, 0.2, 0.3], np.float32)
    assert bf.jackknife(values, stats.proportion(above=0.1)).estimate == 0.5


def test_a_column_named_after_a_class_scores_that_class():
    yes = np.array([0.9, 0.2, 0.8, 0.4])
    data = {"t": ["yes", "no", "yes", "no"], "yes": yes, "no": 1 - yes}
    log_loss = -np.log([0.9, 0.8, 0.8, 0.6]).mean()
    for statistic, expected in [
        (stats.log_loss("t", ["yes", "no"]), log_loss),
        (stats.log_loss("t", "no"), log_loss),
        (stats.brier("t", ["yes", "no"]), np.mean(np.square([0.1, 0.2, 0.2, 0.4]))),
        (stats.auc("t", "no"), 1),
        (stats.auc("t", "no", positive="yes"), 0),
    ]:
        assert bf.jackknife(data, statistic).estimate == pytest.approx(expected)


@pytest.mark.parametrize("classes", [["a", "b", "c"], [2, 5, 10]])
def test_columns_of_several_classes_may_come_in_any_order(classes):
    rng = np.random.default_rng(0)
    truth, chances = rng.choice(classes, 30), rng.dirichlet([1, 1, 1], 30)
    data = {"t": truth, **dict(zip(map(str, classes), chances.T, strict=True))}
    names = [str(classes[position]) for position in (2, 0, 1)]
    result = bf.jackknife(
        data, [stats.log_loss("t", names), stats.auc("t", names, average="macro")]
    )
    expected = (
        metrics.log_loss(truth, chances),
        metrics.roc_auc_score(truth, chances, multi_class="ovr"),
    )
    np.testing.assert_allclose(result.estimate, expected)


def test_scores_named_after_a_class_are_its_own_in_cross_validation_too():
    truth = np.array(["yes", "no"] * 30)
    yes = np.where(truth == "yes", 0.8, 0.3)

    def both(X_train, y_train, X_test):
        return {"yes": X_test, "no": 1 - X_test}

    def one(X_train, y_train, X_test):
        return pd.Series(1 - X_test, name="no")

    for model in (both, one):
        result = bf.cross_validate(model, yes, truth, loss="log_loss", rng=1)
        assert result.estimate == pytest.approx(-np.log([0.8, 0.7]).mean())
        tuned = bf.tune_threshold(model, yes, truth, loss="error_rate", rng=1)
        assert tuned.model.predict(yes).tolist() == truth.tolist()
    saved = bf.tune_threshold(None, pd.Series(1 - yes, name="no"), truth, loss="error_rate", rng=1)
    assert (saved.positive, saved.error_rate) == ("no", 0)


def test_conditions_on_a_repeated_hour_stay_apart():
    hours = pd.date_range("2023-10-29", periods=5, freq="h", tz="Europe/Paris").repeat(4)
    first, second = (hours[row].to_pydatetime() for row in (8, 12))
    mean = stats.mean("x")
    data = pd.DataFrame({"hour": hours, "x": np.arange(20.0)})
    assert bf.jackknife(data, mean.where(hour=second) - mean.where(hour=first)).estimate == 4


def test_booleans_and_series_in_a_tuple_name_their_class_too():
    yes = np.array([0.9, 0.2, 0.8, 0.4])
    data = {"t": yes > 0.5, "True": yes, "False": 1 - yes}
    result = bf.jackknife(data, [stats.log_loss("t", ["True", "False"]), stats.auc("t", "False")])
    np.testing.assert_allclose(result.estimate, [-np.log([0.9, 0.8, 0.8, 0.6]).mean(), 1])
    pair = ["yes", "no", "yes", "no"], pd.Series(1 - yes, name="no")
    assert bf.jackknife(pair, "auc", paired=True).estimate == 1
