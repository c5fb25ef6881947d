"""Tail probabilities, and their adjustment for several tests."""

from __future__ import annotations

import math

import numpy as np

from .. import _core
from .._data.arguments import choice
from .._data.types import Floats


def upper_f(f: float, numerator_degrees: float, denominator_degrees: float) -> float:
    """The upper tail of the F distribution."""
    if math.isnan(f):
        return math.nan
    ratio = denominator_degrees / (denominator_degrees + numerator_degrees * max(f, 0.0))
    return _core.beta_cdf(ratio, denominator_degrees / 2, numerator_degrees / 2)


def two_sided_t(estimate: float, standard_error: float, degrees: float) -> float:
    """The p-value for a true value of zero."""
    if estimate == 0 or standard_error == 0:
        return float(estimate == 0)
    t = float(estimate) / float(standard_error)
    return upper_f(t * t, 1, degrees)


def adjusted(pvalues: Floats, adjust: str) -> Floats:
    """Holm's (1979) or Benjamini and Hochberg's (1995) p-values. NaN is no test at all."""
    order = np.argsort(pvalues)[: np.count_nonzero(~np.isnan(pvalues))]
    ranks = np.arange(1, len(order) + 1)
    out = pvalues.copy()
    if choice("adjust", adjust, ("holm", "bh")) == "holm":
        out[order] = np.maximum.accumulate(pvalues[order] * ranks[::-1])
    else:
        out[order] = np.minimum.accumulate((pvalues[order] * len(order) / ranks)[::-1])[::-1]
    return np.minimum(out, 1.0)
