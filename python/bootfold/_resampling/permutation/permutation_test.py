"""Permutation tests."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ... import _core, stats
from ..._data.arguments import choice, flag, omits, resample_count, share, warn
from ..._data.columns import either
from ..._data.design import Design, Groups
from ..._data.plan import Plan
from ..._data.resources import Resources
from ..._data.seeds import seed_from
from ..._data.types import Array, Flags, Floats, NanPolicy, Rng
from ..._intervals.method import ALTERNATIVES
from ..._results.estimates import Estimates
from ..._results.permutation import PermutationResult
from ...stats._request import request_from
from ...stats._terms import primitives_of
from ..compiled import BuiltIns
from ..evaluator import Evaluator
from ..evaluators import evaluator_of
from ..failures import OK, STATUSES, TOO_FEW_UNITS, Failures
from .contrasts import AnalysisOfVariance, Association, PooledScope, contrast
from .null import Null, Shuffle, by_rows, of_primitives, permute_primitives
from .pool import Arrangement, Pool
from .pvalues import Tolerances, pvalues, ranked, tolerances
from .studentize import Arrangements, Permuted, Pivot, pivots_of, studentized_values

_KINDS = ("independent", "paired", "association")


def _evaluator(
    statistic: Any,
    pool: Pool,
    design: Design,
    *,
    omit: bool,
    vectorized: bool | None,
    core: _core.Resources,
) -> Evaluator:
    """Incomplete rows are dropped before a function sees any, so it is told to omit none."""
    if pool.kind == "association":
        request = request_from(
            stats.corr() if statistic is None else statistic, pool.samples, vectorized
        )
        related = partial(Association, samples=pool.samples, omit=omit, core=core)
        return evaluator_of(request, related, pool.samples, omit=False, vectorized=vectorized)
    request = request_from(
        stats.mean() if statistic is None else statistic, [pool.table], vectorized
    )
    if not all(map(callable, request.values())):
        # For the errors, which name the rows as they were passed.
        for table in pool.samples:
            if table.is_vector:
                table.at(0).check(table.at(0).missing(), omit)
    scope = PooledScope(pool, omit, core, design.columns)
    if statistic is None and pool.n_samples > 2:
        return AnalysisOfVariance(scope, pool.n_samples)
    compared = partial(contrast, scope=scope, n_samples=pool.n_samples)
    return evaluator_of(
        request, compared, [pool.table] * pool.n_samples, omit=False, vectorized=vectorized
    )


def _incomplete_rows(evaluator: Evaluator, pool: Pool) -> Flags | None:
    """Of the pooled table, for any of the statistics."""
    if pool.kind == "association":
        return either(*(table.incomplete_rows() for table in pool.samples))
    if isinstance(evaluator, BuiltIns):
        return either(*(primitive.omitted_rows() for primitive in primitives_of(evaluator.terms)))
    return pool.table.incomplete_rows()


def _null(
    evaluator: Evaluator,
    arrangement: Arrangement,
    plan: Plan,
    resources: Resources,
    *,
    kind: str,
    studentize: bool | None,
) -> tuple[Null, list[Pivot | None], Permuted | None]:
    """The statistics in each arrangement, how to studentize each term, and what that needs."""
    is_in_core = isinstance(evaluator, BuiltIns)
    if isinstance(evaluator, Association):
        is_in_core = evaluator.is_of_products() and not plan.partition.is_clustered
    shuffles = []
    if not is_in_core:
        shuffles = [Shuffle(arrangement, plan, position) for position in range(len(plan.groups))]
        evaluator.learn([lines[0] for lines, _ in shuffles[0].observed()])
    pivots = pivots_of(evaluator, kind, Arrangements(arrangement, plan), studentize)
    used = [pivot for pivot in pivots if pivot is not None]
    if is_in_core:
        permuted, counts = permute_primitives(evaluator.terms, used, arrangement, plan, resources)
        return (
            of_primitives(evaluator.terms, permuted, counts, arrangement.n_samples),
            pivots,
            permuted,
        )
    null = by_rows(evaluator, shuffles, resources)
    if not used:
        return null, pivots, None
    return null, pivots, permute_primitives([], used, arrangement, plan, resources)[0]


def _is_never_negative(evaluator: Evaluator, null: Null) -> bool:
    """Such a function measures a distance between the samples, and only large ones are evidence."""
    if any(term.inputs for term in evaluator.terms):
        return False
    largest = np.fmax.reduce(np.abs(null.values), axis=(0, 2), keepdims=True)
    return not (null.values < -1e-9 * largest).any()


def _precision(evaluator: Evaluator, pool: Pool) -> float:
    """Of the coarsest type among the data, before they were pooled."""
    are_all_read = not isinstance(evaluator, BuiltIns) or pool.table.is_vector
    passed = (
        [column for table in pool.samples for column in table.columns()] if are_all_read else []
    )
    types = {
        column.values().dtype
        for column in [*evaluator.sources(), *passed]
        if not column.unlike_numbers()
    }
    return max((float(np.finfo(dtype).eps) for dtype in types if dtype.kind == "f"), default=0.0)


def _columns(
    null: Null,
    ratios: Floats | None,
    is_able: Flags,
    tolerance: Tolerances,
    alternative: str,
    failures: Failures,
) -> dict[str, Array]:
    """As groups × statistics, with the groups that could not be tested too."""

    def widened(values: Array, fill: Any) -> Array:
        if is_able.all():
            return values
        every = np.full((len(values), len(is_able), *values.shape[2:]), fill, values.dtype)
        every[:, is_able] = values
        return every

    n_defined = np.count_nonzero(null.values == null.values, axis=-1)
    observed = widened(null.observed, np.nan)
    n_failed = widened(null.counts - n_defined, 0)
    status = widened(np.full(null.observed.shape, OK), TOO_FEW_UNITS)
    if remarks := failures.mark(
        status, np.isnan(observed), n_failed, widened(null.counts[None], 0)
    ):
        warn(failures.message(remarks))
    values = widened(null.values, np.nan)
    values[status != OK] = np.nan
    found = pvalues(*ranked(null, ratios, tolerance), alternative)
    columns = {
        "statistic": observed,
        "pvalue": np.where(status == OK, widened(found, np.nan), np.nan),
        "exact": widened(null.is_exact[None], False) & (status == OK),
        "status": STATUSES[status],
        "n_failed": n_failed,
        "null_distribution": values,
    }
    columns["studentized_statistic"] = np.full(observed.shape, np.nan)
    if ratios is not None:
        ratios = widened(ratios, np.nan)
        ratios[status != OK] = np.nan
        columns["studentized_statistic"] = ratios[..., 0]
        columns["studentized_distribution"] = ratios[..., 1:]
    return {name: values.swapaxes(0, 1) for name, values in columns.items()}


def permutation_test(
    data: Any,
    statistic: Any = None,
    *,
    kind: str = "independent",
    alternative: str | None = None,
    studentize: bool | None = None,
    n_resamples: int = 9999,
    labels: Any = None,
    strata: Any = None,
    clusters: Any = None,
    by: Any = None,
    vectorized: bool | None = None,
    max_failed: float = 0.01,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> PermutationResult:
    """Test whether samples differ, or are associated, by more than shuffling them would give.

    Every permutation is listed if there are at most ``n_resamples``. Otherwise that many are drawn,
    and p = (count + 1) / (B + 1). Values that are equal but for rounding count as ties.

    Parameters
    ----------
    data : tuple of samples, or a table with ``labels``
    statistic : optional
        By default the difference of means, F for more samples, or the correlation for
        association. A built-in that names no sample is compared between the two, the first less
        the second; ``stats.median(0) / stats.median(1)`` names them by position, and ``where`` by
        label. A function gets the samples as its arguments.
    kind : {"independent", "paired", "association"}
        Whether rows move between samples, swap within their pair, or change partners.
    alternative : {"two-sided", "less", "greater"}, optional
        By default two-sided, which is twice the smaller tail. For F, and for any function of three
        or more samples that is never negative, it is the upper tail.
    studentize : bool, optional
        Whether the p-value ranks the statistic over its standard error in each permutation, so that
        samples of unlike spread are not taken for unlike in the statistic. By default it does for
        built-ins of sums and arithmetic on them (Welch's t for means), for F, and for ``corr`` and
        ``cov`` in a test of association. ``False`` gives the plain test, and ``True`` raises an error
        for any other statistic.
    n_resamples : int
    labels : array or column name, optional
        Which sample each row of a table is in. Samples are in the labels' sorted order.
    strata, clusters, by : optional
        Rows move only within their stratum, and clusters move whole. Independent samples take a
        tuple with an array for each.
    vectorized, max_failed, nan_policy, rng, n_jobs, progress
        As in `bootstrap`. ``"omit"`` drops a row, or a pair, for every statistic of the call.

    Returns
    -------
    PermutationResult

    Examples
    --------
    >>> bf.permutation_test(([2, 2, 2], [1, 1, 1]), alternative="greater").pvalue
    0.05
    """
    kind = choice("kind", kind, _KINDS)
    n_resamples = resample_count(n_resamples)
    studentize = None if studentize is None else flag("studentize", studentize)
    omit = omits(nan_policy)
    seed = seed_from(rng)
    max_failed = share("max_failed", max_failed)
    pool = Pool(data, labels, kind, omit)
    if alternative is not None:
        alternative = choice("alternative", alternative, ALTERNATIVES)
    with Resources(n_jobs, progress) as resources:
        design = pool.design(omit, strata, clusters, by)
        evaluator = _evaluator(
            statistic, pool, design, omit=omit, vectorized=vectorized, core=resources.quiet
        )
        dropped = pool.dropped(_incomplete_rows(evaluator, pool)) if omit else None
        groups = Groups.of([design], seed)
        arrangement = pool.arrangement(design, groups, dropped)
        if not len(able := np.flatnonzero(arrangement.is_able)):
            raise ValueError(
                "a sample has too few usable rows"
                if by is None
                else "no group has usable rows in every sample"
            )
        plan = Plan(arrangement.partition, able, groups.seeds[able], n_resamples)
        null, pivots, permuted = _null(
            evaluator, arrangement, plan, resources, kind=kind, studentize=studentize
        )

    if alternative is None:
        is_distance = pool.n_samples > 2 and (
            statistic is None or _is_never_negative(evaluator, null)
        )
        alternative = "greater" if is_distance else "two-sided"
    failures = Failures(
        evaluator.terms, evaluator.names, max_failed, "permutations", by is not None
    )
    with np.errstate(all="ignore"):
        tolerance = tolerances(null, evaluator, _precision(evaluator, pool), plan)
        ratios = None
        if permuted is not None and any(pivots):
            ratios = studentized_values(evaluator.terms, pivots, permuted, tolerance.absolute)
        columns = _columns(null, ratios, arrangement.is_able, tolerance, alternative, failures)
    notes = tuple(dict.fromkeys([*pool.order_note(), *evaluator.notes]))
    omitted = either(dropped, design.missing)
    return PermutationResult(
        Estimates(evaluator.names, columns, evaluator.is_scalar, groups.keys, groups.by, notes),
        kind=kind,
        alternative=alternative,
        n_omitted=0 if omitted is None else int(omitted.sum()),
        seed=seed,
        n_clusters=design.count_clusters(dropped) or None,
    )
