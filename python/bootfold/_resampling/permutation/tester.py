"""Permutation tests."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from ... import stats
from ..._data.arguments import choice, omits, resample_count, share, warn
from ..._data.columns import either
from ..._data.resources import Resources
from ..._data.seeds import seed_from
from ..._data.table import JoinedTable
from ..._data.types import Codes, Floats, NanPolicy, Rng
from ..._results.cells import Grid
from ..._results.intervals import ALTERNATIVES
from ..._results.permutation import PermutationResult, Test
from ...stats._request import bind, built_ins
from ...stats._scope import Scope
from ...stats._terms import why_undefined
from ..callback import Callback
from ..design import Design, groups_of
from .arrangements import (
    Null,
    Shuffle,
    of_association,
    of_built_ins,
    of_function,
    of_products,
    rows_by_sample,
)
from .contrasts import SampleScope, contrast
from .pool import Pool
from .ties import Rounding

_KINDS = ("independent", "paired", "association")


class Tester:
    """The statistic, ready to give the null distribution of any group."""

    names: tuple[str, ...] = ()
    is_scalar = True

    def __init__(
        self,
        pool: Pool,
        statistic: Any,
        design: Design,
        omit: bool,
        vectorized: bool | None,
        resources: Resources,
    ) -> None:
        self.pool, self.vectorized, self.resources = pool, vectorized, resources
        self.scope: Scope | None = None
        if pool.kind == "association":
            self.tables, both = (
                pool.samples,
                JoinedTable("data", dict(enumerate(pool.samples)), tuple),
            )
            self.compiled = built_ins(
                stats.corr() if statistic is None else statistic, [both], vectorized
            )
        else:
            self.tables = [pool.table] * pool.count
            compiled = built_ins(
                stats.mean() if statistic is None else statistic, [pool.table], vectorized
            )
            self.compiled = None if statistic is None else compiled
        self.function = statistic if self.compiled is None else None
        if self.function is not None:
            return
        if pool.kind == "association":
            assert self.compiled is not None
            # For the errors, which name the rows as they were passed.
            scope = Scope([both], omit, resources.quiet)
            (self.names, self.terms, self.is_scalar), self.leaves = (
                bind(self.compiled, scope),
                scope.leaves,
            )
            first = {
                id(column.numbers())
                for column in both.columns()[: len(self.tables[0].names)]
                if not column.unlike_numbers()
            }
            self._relates_samples = all(
                [id(own) in first for own in leaf.columns] == [True, False] for leaf in self.leaves
            )
            return
        for column in (
            column for table in pool.samples if table.is_vector for column in table.columns()
        ):
            column.check(column.missing(), omit)
        self.scope = SampleScope(
            pool, omit, resources.quiet, [*design.columns, *filter(None, [pool.moving])]
        )
        (self.names, self.terms, self.is_scalar), self.leaves = contrast(
            self.compiled, self.scope, pool.count
        )

    def null(self, shuffle: Shuffle, partners: Codes | None) -> Null:
        if self.scope is not None:
            return of_built_ins(self.leaves, self.terms, shuffle, self.resources)
        if self.function is None:
            assert partners is not None
            null = (
                of_products(self.leaves, self.terms, shuffle, partners, self.resources)
                if self._relates_samples
                else None
            )
            return null or of_association(
                self.compiled, self.tables, shuffle, partners, self.resources
            )
        rows, labels = shuffle.rows(), shuffle.of_rows(shuffle.labels)
        observed = (
            [own[0] for own in rows_by_sample(rows, labels[None], self.pool.count)]
            if partners is None
            else [rows, partners[labels]]
        )
        callback = Callback(self.function, self.tables, self.vectorized, observed)
        self.names, self.is_scalar = callback.answers.names, callback.answers.is_scalar
        return of_function(callback, shuffle, partners, self.resources)

    def why_undefined(self, index: int) -> str:
        if self.function is not None:
            return "the function returns NaN"
        return why_undefined(self.terms[index], self.leaves)[0]

    def rounding(self, shuffle: Shuffle) -> Rounding:
        if self.scope is not None:
            vectors = [table.at(0) for table in self.pool.samples if table.is_vector]
            columns = [column for leaf in self.leaves for column in leaf.columns]
            return Rounding.of([*self.scope.read, *vectors], columns, shuffle.rows())
        pooled = [column for table in dict.fromkeys(self.tables) for column in table.columns()]
        passed = [column for table in self.pool.samples for column in table.columns()]
        numbers = [column.numbers() for column in pooled if not column.unlike_numbers()]
        return Rounding.of(pooled + passed, numbers, shuffle.rows())


def _pvalue(
    observed: float, null: Floats, is_exact: bool, alternative: str, tolerance: float
) -> float:
    # A drawn null distribution lacks the observed arrangement, which always counts.
    less, greater = (
        (np.count_nonzero(tail) + (not is_exact)) / (len(null) + (not is_exact))
        for tail in (null <= observed + tolerance, null >= observed - tolerance)
    )
    return float(
        {"less": less, "greater": greater}.get(alternative, min(2 * min(less, greater), 1.0))
    )


def _tests(
    null: Null,
    tester: Tester,
    alternative: str,
    rounding: Rounding,
    max_failed: float,
    is_grouped: bool,
) -> list[Test]:
    tests = []
    for index, (observed, values) in enumerate(
        zip(null.observed.tolist(), null.values.T, strict=True)
    ):
        defined = values[~np.isnan(values)]
        n_failed = len(values) - len(defined)
        if math.isnan(observed) or n_failed > max_failed * len(values) or not len(defined):
            if not is_grouped:
                where = (
                    "on the data"
                    if math.isnan(observed)
                    else (
                        f"in {n_failed:,} of {len(values):,} permutations, more than "
                        f"max_failed={max_failed} allows"
                    )
                )
                raise ValueError(
                    f"{tester.names[index]} is undefined {where}, because "
                    f"{tester.why_undefined(index)}"
                )
            tests.append(Test(observed, n_failed=n_failed, status="undefined"))
        else:
            tolerance = rounding.tolerance(observed, defined, null.uncoupled[:, index])
            tests.append(
                Test(
                    observed,
                    _pvalue(observed, defined, null.is_exact, alternative, tolerance),
                    np.ascontiguousarray(values),
                    null.is_exact,
                    n_failed,
                )
            )
    return tests


def permutation_test(
    data: Any,
    statistic: Any = None,
    *,
    kind: str = "independent",
    alternative: str | None = None,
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
    kind, count, omit = choice("kind", kind, _KINDS), resample_count(n_resamples), omits(nan_policy)
    seed, max_failed = seed_from(rng), share("max_failed", max_failed)
    pool = Pool(data, labels, kind, omit)
    alternative = None if alternative is None else choice("alternative", alternative, ALTERNATIVES)
    with Resources(n_jobs, progress) as resources:
        design = pool.design(omit, strata, clusters, by)
        tester = Tester(pool, statistic, design, omit, vectorized, resources)
        dropped = pool.incomplete(omit, tester.scope)
        nulls: dict[Hashable, tuple[Null, Rounding] | None] = {}
        for group in resources.steps(
            groups_of([design], [dropped], seed), design.by.size if design.by else 1
        ):
            if (moving := pool.shuffle(group, count)) is None and by is None:
                raise ValueError("a sample has too few usable rows")
            nulls[group.key] = moving and (tester.null(*moving), tester.rounding(moving[0]))
    if not any(nulls.values()):
        raise ValueError("no group has usable rows in every sample")
    if alternative is None:
        # Such a statistic measures a distance between the samples, and only large ones are evidence.
        is_distance = pool.count > 2 and (
            statistic is None
            or (
                tester.function is not None
                and not any(
                    (own[0].values < -1e-9 * np.abs(own[0].values).max()).any()
                    for own in nulls.values()
                    if own
                )
            )
        )
        alternative = "greater" if is_distance else "two-sided"
    cells = {
        key: _tests(own[0], tester, alternative, own[1], max_failed, by is not None)
        if own
        else [Test(status="too few units")] * len(tester.names)
        for key, own in nulls.items()
    }
    grid = Grid.of(
        cells,
        tester.names,
        tester.is_scalar,
        design.by_names(),
        [*pool.order_note(), *(tester.scope.notes if tester.scope else [])],
    )
    if untested := sum(test.null_distribution is None for test in grid.cells):
        warn(f"of the groups' tests, {untested:,} have no p-value; see status")
    elif failed := sum(test.n_failed for test in grid.cells):
        warn(f"the statistic is undefined in {failed:,} permutations, which are left out")
    flags = either(dropped, design.missing)
    n_omitted = 0 if flags is None else int(flags.sum())
    return PermutationResult(
        grid, kind, alternative, n_omitted, seed, design.count_clusters(dropped)
    )
