"""The core's summaries of many bootstrap distributions, against numpy and plain loops."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from bootfold import _core

CORE = (2, None)
SCALES = [1e-200, 1e-100, 1, 1e100, 1e200]
WIDTHS = [2, 7, 39, 130, 999, 9999, 70_001]


def awkward_rows(width):
    rng = np.random.default_rng(width)
    normal = rng.normal(size=width)
    failing = np.where(rng.random(width) < 0.3, np.nan, normal)
    failing[:2] = normal[:2]
    periodic = normal + 100 * (np.arange(width) % 8)
    ties = [rng.poisson(2, width), rng.random(width) < 0.02, np.full(width, 0.1)]
    return np.array([normal, np.sort(normal), -np.exp(3 * normal), failing, periodic, *ties])


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("width", WIDTHS)
def test_means_and_errors_match_numpy_at_any_scale(width, scale):
    rows = awkward_rows(width)
    found = _core.summarize_rows(rows * scale, CORE)
    np.testing.assert_allclose(found.mean / scale, np.nanmean(rows, axis=1), rtol=1e-11)
    errors = np.nanstd(rows, axis=1, ddof=1)
    np.testing.assert_allclose(found.standard_error / scale, errors, rtol=1e-11, atol=1e-15)
    np.testing.assert_array_equal(found.count, (~np.isnan(rows)).sum(axis=1))
    assert found.standard_error[-1] == 0


def test_infinite_and_failed_replicates_are_told_apart():
    inf, nan = np.inf, np.nan
    rows = np.array([[1, inf, nan], [-inf, 1, 2], [-inf, inf, 0], [nan, 4, nan], [nan, nan, nan]])
    found = _core.summarize_rows(rows, CORE)
    np.testing.assert_array_equal(found.mean, [inf, -inf, nan, 4, nan])
    np.testing.assert_array_equal(found.standard_error, [inf, inf, inf, nan, nan])
    np.testing.assert_array_equal(found.count, [2, 3, 3, 1, 0])
    quantiles = _core.quantiles(rows, np.array([[0, 0.25, 1, nan]]), CORE)
    expected = [[1, inf, inf], [-inf, -inf, 2], [-inf, -inf, inf], [4, 4, 4], [nan, nan, nan]]
    np.testing.assert_array_equal(quantiles, np.c_[expected, np.full(5, nan)])


@pytest.mark.parametrize("levels", [[0.025, 0.975], [0.5], [1, 0.9, 0, 0.001, 0.3, 0.55, 0.1]])
@pytest.mark.parametrize("width", WIDTHS)
def test_quantiles_match_numpy(width, levels):
    rows = awkward_rows(width)
    found = _core.quantiles(rows, np.array([levels], float), CORE)
    np.testing.assert_allclose(found, np.nanquantile(rows, levels, axis=1).T, rtol=1e-12)


@pytest.mark.parametrize("width", [39, 200, 999, 5000])
def test_each_row_may_have_its_levels(width):
    rows = np.tile(awkward_rows(width), (30, 1))
    levels = np.random.default_rng(0).beta(0.3, 0.3, (len(rows), 3))
    expected = [np.nanquantile(*pair) for pair in zip(rows, levels, strict=True)]
    np.testing.assert_allclose(_core.quantiles(rows, levels, CORE), expected, rtol=1e-11)


def test_order_statistics_are_found_among_ties_infinities_and_failures():
    rng = np.random.default_rng(3)
    for width in range(4, 400, 3):
        row = rng.choice([-np.inf, 0, np.inf, np.nan, 1], width, p=rng.dirichlet([0.4] * 5))
        row = np.where(row == 1, rng.normal(size=width), row)
        # With 2^k + 1 values, every rank is a level that floats hold exactly.
        defined = np.flatnonzero(~np.isnan(row))
        if len(defined) > 1:
            last = 2 ** int(np.log2(len(defined) - 1))
            row[defined[last + 1 :]] = np.nan
            rows = np.tile(row, (last + 1, 1))
            found = _core.quantiles(rows, np.linspace(0, 1, last + 1)[:, None], CORE)
            np.testing.assert_array_equal(found[:, 0], np.sort(row)[: last + 1])


def test_midranks_count_ties_as_halves():
    rows = np.array([[1, 2, 2.05, 3, np.nan], [1, 2, np.inf, np.inf, np.inf]])
    found = _core.midranks(rows, np.array([2, np.inf]), np.array([0.1, np.inf]), CORE)
    np.testing.assert_array_equal(found, [2, 3.5])


def test_pivots_use_the_floor_for_errors_that_are_small_or_not_finite():
    replicates = np.array([[3, 3, 3, 3, np.nan]])
    errors = np.array([[4, 0.1, np.nan, np.inf, 1]])
    found = _core.pivots(replicates, errors, np.array([1.0]), np.array([0.5]), CORE)
    np.testing.assert_array_equal(found, [[0.5, 4, 4, 4, np.nan]])


def jackknife(values, unit_bounds, stratum_bounds, frequencies=None):
    return SimpleNamespace(
        values=values,
        frequencies=frequencies,
        unit_bounds=np.array(unit_bounds, np.int64),
        stratum_bounds=np.array(stratum_bounds, np.int64),
    )


@pytest.mark.parametrize("scale", SCALES)
def test_the_jackknife_of_a_difference_of_means_gives_welch(scale):
    rng = np.random.default_rng(1)
    samples = [rng.exponential(size=70_003), -rng.exponential(size=5)]
    estimate = sum(x.mean() for x in samples)
    jackknives = [
        jackknife(scale * (estimate + (x.mean() - x[None]) / (len(x) - 1)), [0, len(x)], [0, 1])
        for x in samples
    ]
    found = _core.influence(jackknives, np.array([[estimate * scale]]), CORE)
    variances = np.array([x.var(ddof=1) / len(x) for x in samples])
    u = np.concatenate([(x - x.mean()) / len(x) for x in samples])
    assert found.standard_error / scale == pytest.approx(variances.sum() ** 0.5)
    assert found.degrees == pytest.approx(
        variances.sum() ** 2 / (variances**2 @ [1 / 70_002, 1 / 4])
    )
    assert found.acceleration == pytest.approx((u**3).sum() / (u @ u) ** 1.5 / 6)
    assert found.concentration == pytest.approx((u**4).sum() / (u @ u) ** 2)
    assert found.bias / scale == pytest.approx(0, abs=1e-9)
    assert found.count == len(u)
    assert not found.is_lumpy


def test_influence_is_found_within_strata_and_undefined_values_have_none():
    values = np.random.default_rng(2).normal(size=(2, 90))
    values[1, [0, 40]] = np.nan, np.inf
    bounds = [0, 3, 30, 30, 90]
    expected = np.zeros_like(values)
    for start, stop in pairwise(bounds[:3] + bounds[4:]):
        stratum = np.ma.masked_invalid(values[:, start:stop])
        gaps = (stratum.mean(axis=1, keepdims=True) - stratum).filled(0)
        expected[:, start:stop] = gaps * (1 - 1 / (stop - start))
    deleted = jackknife(values, bounds, [0, 2, 3, 4])
    np.testing.assert_allclose(_core.influence_values(deleted, CORE), expected)
    found = _core.influence([deleted], np.zeros((2, 3)), CORE)
    errors = np.sqrt((expected[:, 30:] ** 2).sum(axis=1) * 60 / 59)
    np.testing.assert_allclose(found.standard_error[:, 2], errors)
    np.testing.assert_allclose(found.bias[:, 2], 59 * values[:, 30:].mean(axis=1))
    np.testing.assert_array_equal(found.count, [[30, 0, 60]] * 2)


def test_frequencies_stand_for_repeated_values():
    values = np.array([[1.0, 4, 2]])
    counts = np.array([20, 1, 9])
    short = jackknife(values, [0, 3], [0, 1], counts.astype(float))
    long = jackknife(values.repeat(counts, axis=1), [0, 30], [0, 1])
    found, expected = (_core.influence([each], np.ones((1, 1)), CORE) for each in (short, long))
    for name in ("acceleration", "standard_error", "degrees", "bias", "concentration", "count"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name))
    assert found.is_lumpy
    assert expected.is_lumpy


def test_child_seeds_are_those_of_single_calls():
    many = np.array([5, 2**63, 7], np.uint64)
    assert list(_core.child_seeds(many, many[:1])) == [_core.child_seed(int(n), 5) for n in many]
    assert list(_core.child_seeds(many[:1], many)) == [_core.child_seed(5, int(n)) for n in many]
