from collections import Counter

import bootfold as bf
import numpy as np
import pytest
import scipy.stats
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model, model_selection
from support import SIGMAS, normal, refused

SPLITTERS = [
    bf.KFold(4),
    bf.KFold(3, repeats=2, stratify=True),
    bf.KFold(3, shuffle=False),
    bf.HoldOut(0.3, repeats=3),
    bf.HoldOut(stratify=True),
    bf.LeaveOneOut(),
    bf.OutOfBag(5),
    bf.RollingOrigin(3, gap=1),
]
ROWS = np.arange(60)


def listed(splitter, *data):
    return [(train.tolist(), test.tolist()) for train, test in splitter.split(*data)]


@pytest.mark.parametrize("splitter", SPLITTERS, ids=repr)
@pytest.mark.parametrize("groups", [None, 2**60 + ROWS % 13, [f"g{row // 4}" for row in ROWS]])
def test_every_splitter_keeps_the_contract(splitter, groups):
    data = (normal(60, 2), ROWS % 2, groups)
    splits, keys = listed(splitter, *data), ROWS if groups is None else np.array(groups)
    assert splits == listed(splitter, *data)
    assert len(splits) == splitter.get_n_splits(*data)
    for train, test in splits:
        assert train and test
        assert not set(keys[train]) & set(keys[test])
    model = linear_model.Ridge()
    theirs = model_selection.cross_val_score(
        model, *data[:2], groups=groups, cv=splitter, scoring="neg_mean_squared_error"
    )
    np.testing.assert_allclose(
        bf.cross_validate(model, *data[:2], groups=groups, cv=splitter).folds, -theirs
    )


@pytest.mark.parametrize(
    ("n", "folds"), [(2, 2), (10, 3), (639, 10), (640, 10), (641, 10), (300_001, 7), (5000, 5000)]
)
def test_folds_differ_in_size_by_at_most_one(n, folds):
    labels = bf.kfold_labels(n, folds, rng=1)
    assert np.bincount(labels).tolist() == [len(part) for part in np.array_split(labels, folds)]
    for fold, (train, test) in zip(range(3), bf.KFold(folds, rng=1).split(labels), strict=False):
        np.testing.assert_array_equal(test, np.flatnonzero(labels == fold))
        np.testing.assert_array_equal(train, np.flatnonzero(labels != fold))


def test_every_small_partition_is_equally_likely():
    seen = Counter(tuple(bf.kfold_labels(6, 3, rng=seed)) for seed in range(9000))
    assert len(seen) == 90
    assert scipy.stats.chisquare(list(seen.values())).pvalue > 1e-5


def test_a_large_partition_favours_no_row_or_pair():
    runs, n = 6000, 192
    is_first = np.array([bf.kfold_labels(n, 3, rng=seed) == 0 for seed in range(runs)])
    assert np.abs(is_first.mean(axis=0) - 1 / 3).max() < SIGMAS * np.sqrt(2 / 9 / runs)
    in_first_half = is_first[:, : n // 2].sum(axis=1)
    assert in_first_half.var() == pytest.approx(
        scipy.stats.hypergeom(n, 64, 96).var(), rel=SIGMAS * np.sqrt(2 / runs)
    )


@given(
    sizes=st.lists(st.integers(1, 30), min_size=2, max_size=6),
    folds=st.integers(2, 7),
    seed=st.integers(0, 99),
)
def test_stratified_folds_are_even_overall_and_in_each_stratum(sizes, folds, seed):
    strata = np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), sizes))
    folds = min(folds, len(strata))
    labels = bf.kfold_labels(len(strata), folds, strata=strata, rng=seed)
    for own in [labels, *(labels[strata == stratum] for stratum in set(strata))]:
        assert np.ptp(np.bincount(own, minlength=folds)) <= 1


def test_five_positives_go_one_to_each_of_five_folds():
    y = np.arange(100) < 5
    assert [y[test].sum() for _, test in bf.KFold(5, stratify=True).split(y, y)] == [1] * 5


def test_grouped_and_stratified_folds_are_never_empty():
    groups, classes = [0, 0, 1, 2, 2, 2, 3, 3, 3, 3], [2, 2, 1, 0, 1, 0, 2, 1, 0, 1]
    assert all(
        len(set(bf.kfold_labels(10, 4, strata=classes, groups=groups, rng=seed))) == 4
        for seed in range(50)
    )


def test_grouped_folds_share_out_rows_and_rare_classes():
    groups = np.random.default_rng(0).integers(200, size=3000)
    labels = bf.kfold_labels(3000, 5, strata=groups < 10, groups=groups, rng=1)
    assert [len(set(groups[(labels == fold) & (groups < 10)])) for fold in range(5)] == [2] * 5
    assert np.ptp(np.bincount(labels)) <= 2 * np.bincount(groups).max()


def test_a_continuous_response_is_stratified_by_quantile():
    y = np.random.default_rng(0).permutation(100) + 0.5
    for _, test in bf.KFold(10, stratify=True).split(y, y):
        assert sorted(y[test] // 10) == list(range(10))


def test_unshuffled_folds_are_scikit_learns():
    assert listed(bf.KFold(7, shuffle=False), ROWS) == listed(model_selection.KFold(7), ROWS)


@pytest.mark.parametrize(("test_size", "expected"), [(0.07, 7), (0.071, 8), (0.5, 50), (13, 13)])
def test_a_hold_out_has_the_size_that_was_meant(test_size, expected):
    [(_, test)] = bf.HoldOut(test_size).split(range(100))
    assert len(test) == expected


def test_a_stratified_hold_out_keeps_the_shares_and_favours_no_row():
    y, runs = np.arange(50) < 12, 4000
    tested = np.array(
        [np.isin(range(50), test) for _, test in bf.HoldOut(0.3, runs, True, rng=1).split(y, y)]
    )
    assert set((tested & y).sum(axis=1)) == {3, 4}
    assert np.abs(tested.mean(axis=0) - 0.3).max() < SIGMAS * np.sqrt(0.21 / runs)


@pytest.mark.parametrize(("test_size", "gap", "window"), [(None, 0, None), (5, 3, 20)])
def test_rolling_origins_are_scikit_learns(test_size, gap, window):
    theirs = model_selection.TimeSeriesSplit(4, test_size=test_size, gap=gap, max_train_size=window)
    assert listed(bf.RollingOrigin(4, test_size, gap, window), ROWS) == listed(theirs, ROWS)


def test_rolling_origins_count_in_sorted_dates():
    dates = np.array(
        ["2020-03-01", "2020-01-01", "2020-02-01", "2020-03-01", "2020-01-01"], "M8[ns]"
    )
    assert listed(bf.RollingOrigin(2), dates, None, dates) == [([1, 4], [2]), ([1, 2, 4], [0, 3])]


def test_an_empty_out_of_bag_set_is_skipped():
    splits = listed(bf.OutOfBag(50, rng=1), [0, 1])
    assert len(splits) == 50
    assert all(split in [([0, 0], [1]), ([1, 1], [0])] for split in splits)


def test_splitters_get_groups_through_scikit_learns_routing():
    data, groups, splitter = (normal(60, 2), normal(60)), ROWS % 7, bf.KFold(3)
    expected = model_selection.cross_val_score(
        linear_model.Ridge(), *data, groups=groups, cv=splitter
    )
    with sklearn.config_context(enable_metadata_routing=True):
        routed = model_selection.cross_val_score(
            linear_model.Ridge(), *data, params={"groups": groups}, cv=splitter
        )
    np.testing.assert_array_equal(routed, expected)


def test_impossible_splits_are_refused():
    with refused("n_splits=4 is more than the 3 groups; it must be from 2 to 3"):
        bf.kfold_labels(60, 4, groups=ROWS % 3)
    with refused("test_size=60 leaves none of the 60 rows to train on"):
        listed(bf.HoldOut(60), ROWS)
    with refused("with shuffle=False nothing is drawn, so rng and repeats must be left unset"):
        bf.KFold(shuffle=False, rng=1)
    with refused("gap must be a whole number from 0 to 4,294,967,295, not -1"):
        bf.RollingOrigin(gap=-1)
    with refused("stratify=True needs y"):
        listed(bf.KFold(stratify=True), ROWS)
