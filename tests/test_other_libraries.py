"""What is assumed of scikit-learn, joblib, narwhals and Dask."""

import warnings
from decimal import Decimal
from functools import partial

import bootfold as bf
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from bootfold import models, stats
from sklearn import metrics, model_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import folds_by_row_number, normal, refused

X, WEIGHTS, SPLITS = normal(60, 3), np.linspace(0.1, 5, 60), folds_by_row_number(60, 3)
Y = X @ [1, 2, 3] + 3 * normal(60, seed=1)


@pytest.mark.parametrize(
    ("argument", "function", "scoring"),
    [
        ("score", metrics.roc_auc_score, "roc_auc"),
        ("score", metrics.average_precision_score, "average_precision"),
        ("score", metrics.balanced_accuracy_score, "balanced_accuracy"),
        ("loss", metrics.log_loss, "neg_log_loss"),
        ("loss", metrics.brier_score_loss, "neg_brier_score"),
    ],
)
def test_scikit_learns_metrics_get_what_its_scorers_give_them(argument, function, scoring):
    ours = bf.cross_validate(LogisticRegression(), X, Y > 0, cv=SPLITS, **{argument: function})
    theirs = model_selection.cross_val_score(
        LogisticRegression(), X, Y > 0, cv=SPLITS, scoring=scoring
    )
    np.testing.assert_allclose(ours.folds, abs(theirs))


def test_scikit_learns_metrics_are_not_misread():
    run = partial(bf.cross_validate, LogisticRegression(), X, Y > 0)
    with refused("accuracy_score is better when higher, so pass it as score=, not loss="):
        run(loss=metrics.accuracy_score)
    with refused(
        "a scikit-learn scorer takes a model; pass its metric, or that metric's name", TypeError
    ):
        run(score=metrics.make_scorer(metrics.f1_score))
    with refused(
        "roc_auc_score needs probabilities, but a function gets labels; name one of 'auc', "
        "'average_precision', 'log_loss', 'brier'"
    ):
        run(score=partial(metrics.roc_auc_score, max_fpr=0.1))
    with refused('the model scores pairs of classes; set decision_function_shape="ovr"'):
        bf.cross_validate(
            SVC(decision_function_shape="ovo"), X, np.arange(60) % 3, score="auc_macro"
        )


def test_a_precomputed_kernel_is_cut_along_both_axes():
    model, kernel = SVC(kernel="precomputed"), X @ X.T
    expected = model_selection.cross_val_score(model, kernel, Y > 0, cv=SPLITS)
    np.testing.assert_allclose(
        bf.cross_validate(model, kernel, Y > 0, cv=SPLITS, score="accuracy").folds, expected
    )


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_scikit_learns_settings_reach_the_workers_of_any_backend(backend):
    with sklearn.config_context(enable_metadata_routing=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            Ridge(50).set_fit_request(sample_weight=True),
        )
        run = partial(bf.cross_validate, model, X, Y, sample_weight=WEIGHTS, cv=SPLITS)
        with joblib.parallel_config(backend):
            np.testing.assert_allclose(run(n_jobs=2).folds, run(n_jobs=1).folds, rtol=1e-12)


def test_built_in_models_get_routed_weights():
    with sklearn.config_context(enable_metadata_routing=True):
        theirs = model_selection.cross_val_predict(
            models.Linear(), X, Y, cv=SPLITS, params={"sample_weight": WEIGHTS}
        )
    ours = bf.cross_validate(models.Linear(), X, Y, cv=SPLITS, sample_weight=WEIGHTS)
    np.testing.assert_allclose(ours.predictions, theirs)


@pytest.mark.parametrize("wrap", [np.asarray, partial(pd.Series, copy=False), pl.Series, pa.array])
def test_a_simulation_may_refill_one_buffer(wrap):
    buffer = np.empty(20)
    refilled = bf.simulate(lambda rng: wrap(rng.random(out=buffer)), "mean", n_samples=40, rng=1)
    fresh = bf.simulate(lambda rng: rng.random(20), "mean", n_samples=40, rng=1)
    np.testing.assert_allclose(refilled.replicates, fresh.replicates)


@pytest.mark.parametrize("convert", [pd.Series, pl.from_pandas, pa.chunked_array])
def test_a_group_keeps_its_time_zone(convert):
    days = pd.Series(pd.to_datetime(["2024-01-01", "2024-01-02"] * 30)).dt.tz_localize("Asia/Tokyo")
    result = bf.bootstrap(Y, "mean", by=convert([days] if convert is pa.chunked_array else days))
    assert [group.day for group in result.groups] == [1, 2]
    assert result[days[0]].estimate == pytest.approx(Y[::2].mean())


def test_equal_cluster_ids_are_one_cluster_whatever_each_batch_makes_of_them():
    days, kinds = (np.arange(60) % 20).astype("M8[D]"), np.arange(60) % 20 / 2
    odd = np.append(days.astype("M8[ns]"), np.datetime64(1, "ns"))
    for first, second in [
        (days, odd),
        (kinds, [*(Decimal(f"{kind:.3f}") for kind in kinds), Decimal(99)]),
    ]:
        apart, together = (
            bf.StreamingBootstrap(stats.mean("y"), clusters="id", rng=1) for _ in "ab"
        )
        later = {"y": np.append(Y, 0), "id": second}
        apart.update({"y": Y, "id": first}).update(later)
        together.update({"y": np.append(Y, later["y"]), "id": np.append(second[:60], second)})
        np.testing.assert_allclose(apart.result().replicates, together.result().replicates)


def test_a_batch_that_varies_by_rounding_alone_joins_the_rest():
    batches = np.array([0.1 + 0.2, 0.3, 0.3]), np.arange(50.0)
    stream = bf.StreamingBootstrap("kurtosis", rng=1).update(batches[0]).update(batches[1])
    assert stream.result().estimate == pytest.approx(
        bf.jackknife(np.concatenate(batches), "kurtosis").estimate
    )


def test_dask_reads_only_the_columns_in_use_and_takes_keys_by_position():
    table, read = pd.DataFrame({"wide": Y, "y": Y, "id": np.arange(60) // 2}), []

    def load(_, columns=None):
        read.append(columns)
        return table if columns is None else table[columns]

    result = bf.bootstrap(dd.from_map(load, [0], meta=table[:0]), stats.sum("y"), clusters=2)
    assert result.estimate == pytest.approx(Y.sum())
    assert all(columns is not None and "wide" not in columns for columns in read)


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary_view(), pa.dictionary("i1", "str")])
@pytest.mark.parametrize("as_table", [False, True])
def test_a_function_gets_the_rows_of_any_arrow_text(kind, as_table):
    texts = ["a" * length for length in range(1, 31)]
    column = pa.array(texts, kind)

    def mean_length(taken):
        return np.mean([len(text) for text in (taken["s"] if as_table else taken).to_pylist()])

    data = pa.table({"s": column}) if as_table else column
    result = bf.bootstrap(data, mean_length, n_resamples=2000, rng=1)
    expected = bf.bootstrap(np.arange(1.0, 31), lambda x: x.mean(), n_resamples=2000, rng=1)
    assert result.estimate == 15.5
    np.testing.assert_allclose(result.replicates, expected.replicates)


@pytest.mark.parametrize(
    ("kind", "wrap"),
    [
        (pa.list_(pa.string_view()), lambda text: [text]),
        (pa.large_list(pa.string_view()), lambda text: [text]),
        (pa.list_(pa.string_view(), 1), lambda text: [text]),
        (pa.struct({"a": pa.list_(pa.string_view())}), lambda text: {"a": [text]}),
        (pa.map_(pa.string_view(), pa.int8()), lambda text: [(text, 1)]),
    ],
)
def test_a_function_gets_the_rows_of_nested_arrow_text(kind, wrap):
    nested = [wrap("a" * length) for length in range(30)]
    table = pa.table({"row": range(30), "nested": pa.array(nested, kind)})

    def mean_row(taken):
        assert taken["nested"].to_pylist() == [nested[row] for row in taken["row"].to_pylist()]
        return np.mean(taken["row"])

    np.testing.assert_allclose(
        bf.bootstrap_replicates(table, mean_row, 20, rng=1),
        bf.bootstrap_indices(30, 20, rng=1).mean(axis=1),
    )


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("options", [{}, {"nan_policy": "omit"}, {"scheme": bf.Blocks()}])
def test_a_column_of_lists_reaches_a_function(form, options):
    def mean_y(taken):
        return np.mean(np.asarray(taken["y"]))

    ours, expected = (
        bf.bootstrap(form(columns), mean_y, n_resamples=39, rng=1, **options).replicates
        for columns in ({"y": Y, "embedding": X.tolist()}, {"y": Y})
    )
    np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_arrays_reaches_a_model(form):
    def first_entry(_, __, test):
        return [np.asarray(own[0].as_py() if form is pa.table else own[0]) for own in test["e"]]

    table = form({"e": [None, *X[1:]] if form is not pl.DataFrame else [None, *X[1:].tolist()]})
    result = bf.cross_validate(first_entry, table, Y, nan_policy="omit")
    np.testing.assert_array_equal(result.held_out["prediction"], X[result.held_out["row"], 0])
    assert result.n_omitted == 1


def test_an_arrow_dictionary_keeps_its_time_zone():
    moments = pa.array([0, 3600] * 30, pa.timestamp("s", "Europe/Paris"))
    groups = bf.bootstrap(Y, "mean", by=moments.dictionary_encode()).groups
    assert groups == tuple(moments[:2].to_pylist())


def test_large_cells_are_taken_one_resample_at_a_time():
    texts = pa.array(["a" * 20_000] * 100)
    before = pa.total_allocated_bytes()
    held = bf.bootstrap_replicates(texts, lambda _: pa.total_allocated_bytes() - before, 999)
    assert held.max() < 4 * texts.nbytes


def test_rarer_column_types_are_read_or_refused_by_name():
    assert bf.bootstrap(pl.Series([1, 2, 6], dtype=pl.Int128), "mean").estimate == 3
    assert bf.bootstrap(Y, "mean", by=pa.array(["a", "b"] * 30, pa.string_view())).groups == (
        "a",
        "b",
    )
    hidden = pa.array(["a", None, "b"] * 20).dictionary_encode(null_encoding="encode")
    viewed = pa.chunked_array(pl.Series(["a", "b"] * 30, dtype=pl.Categorical))
    for keys in (hidden, viewed):
        assert bf.bootstrap(Y, "mean", by=keys, nan_policy="omit").groups == ("a", "b")
    never = pd.Series(pd.Categorical(["no"] * 9, ["no", "yes"]))
    assert bf.bootstrap(never, stats.proportion(positive="yes")).estimate == 0
    nested = pl.DataFrame({"a": [{"b": 1}, {"b": 2}], "x": [1, 2]})
    with refused("column 'a' holds lists or records, but numbers are needed", TypeError):
        bf.bootstrap(nested, "mean")
    with refused("column 'a' holds lists or records, but single values are needed", TypeError):
        bf.bootstrap(nested, stats.mean("x"), by="a")
    with refused("a table has two columns of one name; rename or drop one"):
        bf.bootstrap(pd.DataFrame(X, columns=["a", "a", "b"]), stats.mean("b"))
