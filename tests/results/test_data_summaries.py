"""What the core declares of its statistics, and finds out about the data of each group."""

from types import SimpleNamespace

import numpy as np
import pytest
from arch.bootstrap import optimal_block_length
from bootfold import _core
from scipy.signal import lfilter
from sklearn import metrics

CORE = (2, None)


def primitive(name, *columns, options=(), conditions=(), skipped=None):
    conditions = [SimpleNamespace(labels=labels, levels=levels) for labels, levels in conditions]
    return SimpleNamespace(
        name=name, columns=columns, options=options, conditions=conditions, skipped=skipped
    )


def plan(n_rows, padding=None, **keys):
    partition = _core.Partition(n_rows, **keys)
    groups = np.arange(keys.get("n_groups", 1))
    return SimpleNamespace(
        partition=partition,
        groups=groups,
        seeds=groups.astype(np.uint64),
        n_resamples=0,
        padding=padding,
        is_shared=False,
    )


def codes(count, size, seed):
    return np.random.default_rng(seed).integers(count, size=size, dtype=np.uint32)


def proportions(primitives, rows, of_all_rows=False):
    flags = [of_all_rows] * len(primitives)
    return _core.proportions(primitives, rows, of_all_rows=flags, resources=CORE)


def evaluate(statistic, bounds):
    return _core.evaluate([statistic], np.array(bounds), resources=CORE)[0]


@pytest.mark.parametrize("average", ["macro", "weighted"])
@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
def test_averages_over_classes_match_scikit_learn(name, average):
    truth, prediction = 2.0 * codes(4, 60, 1), 2.0 * codes(5, 60, 2)
    averaged = primitive(f"{name}_{average}", truth, prediction, options=(0, 2, 4, 6, 8, 10))
    score = getattr(metrics, f"{name}_score")
    expected = [
        score(truth[rows], prediction[rows], average=average, zero_division=0)
        for rows in (slice(3), slice(3, 60))
    ]
    np.testing.assert_allclose(evaluate(averaged, [0, 3, 60]), expected)


def test_error_rates_are_averaged_over_the_confusion_matrices_of_the_classes():
    truth, prediction = 1.0 * codes(4, 60, 1), 1.0 * codes(4, 60, 2)
    (tn, fp), (fn, tp) = metrics.multilabel_confusion_matrix(truth, prediction).transpose(1, 2, 0)
    rates = {"false_negative_rate": fn / (fn + tp), "false_positive_rate": fp / (fp + tn)}
    for name, by_class in rates.items():
        for average, weights in {"macro": None, "weighted": fn + tp}.items():
            averaged = primitive(f"{name}_{average}", truth, prediction, options=(0, 1, 2, 3))
            expected = np.average(by_class, weights=weights)
            assert evaluate(averaged, [0, 60]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", [name for name, declared in _core.properties().items() if declared.is_proportion]
)
def test_a_proportion_is_its_events_over_its_trials(name):
    declared = _core.properties()[name]
    columns = [1.0 * (codes(3, 500, seed) == 0) for seed in range(2 if declared.needs else 1)]
    option = 0.5 if name == "proportion_above" else 1
    statistic = primitive(name, *columns, options=(option,), conditions=[(codes(3, 500, 5), (1,))])
    found = proportions([statistic], plan(500))
    expected = found.events[0] / (1 if declared.is_total else found.trials[0])
    np.testing.assert_allclose(evaluate(statistic, [0, 500]), expected)


@pytest.mark.parametrize("n_levels", [2, 200])
def test_events_are_counted_by_group_among_the_rows_that_meet_the_condition(n_levels):
    n = 600_000
    groups, labels, values = codes(2, n, 0), codes(n_levels, n, 1), 1.0 * codes(2, (2, n), 2)
    values[:, labels == 0] = 0.5
    values[1, np.flatnonzero((labels == 1) & (groups == 1))[-1]] = 2
    statistic = primitive("mean", values, conditions=[(labels, (1,))])
    found = proportions([statistic], plan(n, groups=groups, n_groups=3))
    used = [(labels == 1) & (groups == group) for group in range(2)]
    expected = np.array([[*(line[rows].sum() for rows in used), np.nan] for line in values])
    expected[1, 1] = np.nan
    np.testing.assert_array_equal(found.events, expected)
    np.testing.assert_array_equal(found.trials[0, :2], np.sum(used, axis=1))


def test_continuous_data_are_no_proportion():
    flags = 1.0 * codes(2, 100, 0)
    for values in (flags + 0.5, np.r_[flags[1:], 3]):
        assert proportions([primitive("mean", flags), primitive("sum", values)], plan(100)) is None


def test_proportions_are_disjoint_unless_they_share_a_trial():
    truth, prediction = 1.0 * codes(2, 100, 0), 1.0 * codes(2, 100, 1)
    recall, alarms, precision = (
        primitive(name, truth, prediction, options=(1,))
        for name in ("recall", "false_positive_rate", "precision")
    )
    assert proportions([recall, alarms], plan(100)).are_disjoint
    assert not proportions([recall, precision], plan(100)).are_disjoint


def test_clusters_whose_rows_agree_count_as_one_trial_each():
    clusters = np.arange(40, dtype=np.uint32) // 4
    found = proportions([primitive("mean", 1.0 * (clusters < 7))], plan(40, clusters=clusters))
    assert (found.events, found.trials, found.rarer) == (28, 40, 3)
    assert found.effective_trials == pytest.approx(10)


def test_a_total_of_all_rows_has_the_padding_among_its_trials():
    total = primitive("sum", np.ones(10), skipped=np.arange(10) < 3)
    found = proportions([total], plan(10, padding=np.array([90])), of_all_rows=True)
    assert (found.events, found.trials, found.effective_trials, found.rarer) == (7, 100, 100, 7)


@pytest.mark.parametrize("skipped", [None, np.arange(90) % 7 == 0])
def test_only_small_cells_are_sorted(skipped):
    values = np.random.default_rng(0).normal(size=(90, 2)).T
    groups = np.minimum(codes(6, 90, 1), 2)
    statistic = primitive("quantile", values, options=(0.5,), skipped=skipped)
    rows = plan(90, groups=groups, n_groups=4)
    found = _core.sorted_values(statistic, rows, most=30, resources=CORE)
    used = True if skipped is None else ~skipped
    cells = [np.sort(line[used & (groups == group)]) for line in values for group in range(4)]
    assert list(found.counts) == list(map(len, cells))
    for cell, part in zip(cells, np.split(found.values, found.bounds[1:-1]), strict=True):
        np.testing.assert_array_equal(part, cell if len(cell) <= 30 else [])


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_block_lengths_are_near_those_of_arch_for_each_group(scale):
    noise = np.random.default_rng(0).normal(size=4000)
    series = np.array([lfilter([1], [1, -rho], noise) for rho in (0.5, 0.8)])
    partition = _core.Partition(8000, groups=np.arange(8000, dtype=np.uint32) % 2, n_groups=2)
    columns = [np.ones((2, 8000)), series.T.ravel() * scale]
    found = _core.block_lengths(
        columns, partition, np.array([1, 0]), is_stationary=True, resources=CORE
    )
    # arch counts the lags from 0, which moves its bandwidth a little.
    np.testing.assert_allclose(found[::-1], optimal_block_length(series.T)["stationary"], rtol=0.15)
