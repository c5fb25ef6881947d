"""Resamples as row numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import integer, refusal, resample_count
from .._data.resources import Resources
from .._data.seeds import seed_from
from .._data.types import Array, Rng


def bootstrap_indices(
    n: int,
    n_resamples: int,
    *,
    dtype: Any = np.intp,
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Array:
    """Draw the rows of bootstrap resamples.

    Parameters
    ----------
    n : int
        The number of rows.
    n_resamples : int
    dtype : integer dtype
        A seed gives the same indices in every type that can hold them.
    rng, n_jobs, progress
        As in `bootstrap`.

    Returns
    -------
    ndarray of shape (n_resamples, n)
        Independent, uniform draws from 0 to ``n - 1``.

    Examples
    --------
    >>> bf.bootstrap_indices(5, 2, rng=1).shape
    (2, 5)
    """
    n, n_resamples, dtype = integer("n", n, 1), resample_count(n_resamples), np.dtype(dtype)
    if dtype.kind not in "iu" or not dtype.isnative or np.iinfo(dtype).max < n - 1:
        raise ValueError(refusal("dtype", f"a native integer type that holds {n - 1:,}", dtype))
    out = np.empty((n_resamples, n), dtype)
    with Resources(n_jobs, progress) as resources:
        _core.fill_indices(
            out.ravel().view(f"u{dtype.itemsize}"), n, 0, seed_from(rng), resources.core
        )
    return out
