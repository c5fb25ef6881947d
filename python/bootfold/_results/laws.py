"""Tail probabilities."""

from __future__ import annotations

import math

from .. import _core


def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


def upper_f(f: float, numerator_degrees: float, denominator_degrees: float) -> float:
    if math.isnan(f):
        return math.nan
    share = denominator_degrees / (denominator_degrees + numerator_degrees * max(f, 0.0))
    return _core.beta_cdf(share, denominator_degrees / 2, numerator_degrees / 2)


def two_sided_t(estimate: float, standard_error: float, degrees: float) -> float:
    """The p-value for a true value of zero."""
    if estimate == 0 or standard_error == 0:
        return float(estimate == 0)
    t = float(estimate) / float(standard_error)
    return upper_f(t * t, 1, degrees)
