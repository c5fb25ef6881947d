"""Each unit's score under any null, and from those the wild bootstrap's tests.

A contrast ``a`` gives each row's response its weight in a linear combination of the coefficients.
Under a null that lies d below the estimate, the residuals are ``e + d a / |a|²``. So a unit's score,
its sum of ``a`` times those, is its unrestricted score plus d times its share of ``|a|²``.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._data.resources import Resources
from ..._data.types import Flags, Floats
from ..._intervals.wild_test import WildTest
from .regression import LeastSquares
from .wild_weights import Weights

#: A smaller 1 - leverage, or share of a contrast's squared length, is rounding.
_NEGLIGIBLE = 1e-10
_CONSTANT = np.array([[1.0], [0.0], [0.0]])


class Contrast(NamedTuple):
    """A linear combination of some coefficients, scaled so that ``|a|`` is 1."""

    #: Their positions, and their factors.
    inputs: list[int]
    factors: Floats
    #: Of each with the combination, for a noise of 1.
    covariances: Floats
    #: The root of the sum of the squared scores: the sandwich standard error.
    error: float
    #: Two lines: each unit's score over that error, and its share.
    lines: Floats

    @property
    def effective_units(self) -> float:
        return float(1 / np.square(self.lines[1]).sum())

    @property
    def depends_on_null(self) -> bool:
        """Whether a null two standard errors away moves the scores' spread by half a percent,
        which is half the Monte Carlo error of 9,999 resamples.
        """
        scores, shares = self.lines
        return bool(abs(np.einsum("i,i", scores, shares)) + 1 / self.effective_units > 0.0025)


class UnitFit:
    """A least-squares fit, seen unit by unit."""

    def __init__(self, fit: LeastSquares) -> None:
        self._fit = fit
        n_rows = len(fit.residuals)
        self._units = np.arange(n_rows)
        if fit.clusters is not None:
            # Clusters whose rows were all filtered out are none.
            self._units = (np.cumsum(np.bincount(fit.clusters) > 0) - 1)[fit.clusters]
        self.n_units = int(self._units.max()) + 1
        centred = fit.predictors - fit.predictors.mean(axis=1, keepdims=True)
        #: Orthonormal lines that span the constant and the predictors.
        self.basis = np.ascontiguousarray(np.linalg.qr(np.vstack([np.ones(n_rows), centred]).T).Q.T)
        self._leverages = np.einsum("ij,ij->j", self.basis, self.basis)
        self.residuals = fit.residuals
        if fit.clusters is None:
            self.residuals = fit.residuals * np.sqrt(np.maximum(1 - self._leverages, 0))

    def totals(self, lines: Floats) -> Floats:
        """Each line's sum in each unit."""
        if self._fit.clusters is None:
            return lines
        return np.array([np.bincount(self._units, line) for line in lines])

    @cached_property
    def _lone_directions(self) -> Floats:
        """In the basis, a line for each fitted pattern that is zero outside one unit."""
        directions = [np.empty((0, len(self.basis)))]
        for unit in np.flatnonzero(self.totals(self._leverages[None])[0] > 1 - _NEGLIGIBLE):
            block = self.basis[:, self._units == unit]
            vectors, lengths, _ = np.linalg.svd(block, full_matrices=False)
            directions.append(vectors.T[lengths**2 > 1 - _NEGLIGIBLE])
        return np.concatenate(directions)

    @cached_property
    def sandwich_scores(self) -> Floats:
        """Coefficients × units, scaled so that their squares sum to the HC2 or CR1 variance."""
        fit = self._fit
        scores = self.totals(fit.influence * fit.residuals)
        if fit.clusters is not None:
            size, n_rows = fit.influence.shape
            n_clusters = max(self.n_units, 2)
            scores *= math.sqrt(n_clusters / (n_clusters - 1) * (n_rows - 1) / (n_rows - size))
        return scores

    def _row_weights(self, inputs: list[int], factors: Floats) -> Floats:
        weights: Floats = np.einsum("i,ij", factors, self._fit.influence[inputs])
        return weights

    def contrast(self, inputs: list[int], factors: Floats) -> Contrast | None:
        """``None`` if deleting some one unit leaves it undetermined. That unit's noise is then
        fitted exactly, and shows in no residual.
        """
        weights = self._row_weights(inputs, factors)
        size = length(weights)
        weights /= size
        lone = self._lone_directions
        if len(lone) and np.square(lone @ (self.basis @ weights)).sum() > _NEGLIGIBLE:
            return None
        lines = self.totals(np.array([weights * self.residuals, weights * weights]))
        error = length(lines[0])
        lines[0] /= error or 1
        covariances = np.einsum("ij,j", self._fit.influence[inputs], weights)
        return Contrast(inputs, factors / size, covariances, error, lines)

    def _loadings(self, contrast: Contrast) -> Floats:
        """Basis × units: the contrast's products with the basis."""
        return self.totals(self.basis * self._row_weights(contrast.inputs, contrast.factors))

    def studentized_tests(
        self, contrasts: Sequence[Contrast], weights: Weights, resources: Resources
    ) -> list[WildTest]:
        """Each resample has the t statistic that refitting it would give."""
        moves = self.totals(self.basis * self.residuals)
        features = [_features(each, self._loadings(each), moves) for each in contrasts]
        forms: list[list[Floats]] = [[] for _ in contrasts]
        n_ties = 0
        batches = weights.batches()
        for batch in resources.steps(batches, len(batches)):
            drawn = weights.draw(batch)
            is_tie: Flags = (drawn == drawn[0]).all(axis=0)
            if is_tie.any():
                n_ties += int(is_tie.sum())
                drawn = drawn[:, ~is_tie]
            squares = (
                np.ones((self.n_units, 1)) if weights.distribution == "rademacher" else drawn**2
            )
            for parts, (linear, quadratic) in zip(forms, features, strict=True):
                parts.append(_forms(linear @ drawn, quadratic @ squares))
        joined = (np.split(np.concatenate(parts, axis=1), [2]) for parts in forms)
        return [
            WildTest(contrast.error, numerators, variances, n_ties, weights.is_enumerated)
            for contrast, (numerators, variances) in zip(contrasts, joined, strict=True)
        ]

    def score_tests(
        self, contrasts: Sequence[Contrast], errors: Floats, share_sums: Iterator[Floats]
    ) -> Iterator[WildTest]:
        """Each resample keeps the data's standard error, so nothing is refitted. ``errors`` are the
        drawn sums of `sandwich_scores`; ``share_sums`` are for the contrasts that depend on the null.
        """
        for contrast in contrasts:
            error = length(
                np.einsum("i,ij", contrast.factors, self.sandwich_scores[contrast.inputs])
            )
            numerators = np.zeros((2, errors.shape[1]))
            numerators[0] = np.einsum("i,ij", contrast.factors, errors[contrast.inputs]) / (
                error or 1
            )
            if contrast.depends_on_null:
                numerators[1] = next(share_sums)
            if self._fit.clusters is not None:
                # CR1 counts the dummies within clusters, which shrink no score. This is how much
                # the other coefficients do shrink them if the noise is even.
                kept = 1 - np.square(self._loadings(contrast)).sum()
                error = contrast.error * math.sqrt(
                    (1 - 1 / contrast.effective_units) / max(kept, _NEGLIGIBLE)
                )
            yield WildTest(error, numerators, _CONSTANT, n_ties=0, is_enumerated=False)


def length(values: Floats) -> float:
    """The Euclidean length, at any scale."""
    unit = np.abs(values).max() or 1.0
    return float(unit * math.sqrt(np.square(values / unit).sum()))


def _features(contrast: Contrast, loadings: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """What to sum with the units' weights v, and what with their squares.

    Refitting turns the scores c into ``c v - U C v``, where the columns of U are orthonormal and
    span the loadings. Their sum of squares is ``c² · v² + C v · (C - 2 Uᵀ c) v``.
    """
    span, triangle = np.linalg.qr(loadings.T)
    refits = np.array([triangle @ moves / (contrast.error or 1), triangle @ loadings])
    partners = refits - 2 * span.T * contrast.lines[:, None]
    constant, slope = contrast.lines
    linear = np.vstack([contrast.lines, *refits, *partners])
    return linear, np.array([constant**2, 2 * constant * slope, slope**2])


def _forms(linear: Floats, quadratic: Floats) -> Floats:
    """From the sums of `_features`, the two lines of numerators and the three of variances."""
    refits, partners = linear[2:].reshape(2, 2, (len(linear) - 2) // 4, -1)
    products = np.einsum("ikb,jkb->ijb", refits, partners)
    variances = quadratic + [products[0, 0], products[0, 1] + products[1, 0], products[1, 1]]  # noqa: RUF005
    return np.vstack([linear[:2], variances])
