"""The bootstrap as an expert would write it in numba: parallel, with an inlined generator that
gives two draws a step, and no index array.
"""

from __future__ import annotations

import numba
import numpy as np

U = np.uint64


@numba.njit(inline="always")
def _mix(z: U) -> U:
    z = (z ^ (z >> U(30))) * U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U(27))) * U(0x94D049BB133111EB)
    return z ^ (z >> U(31))


@numba.njit(inline="always")
def _two_rows(state: U, n: int) -> tuple[U, U, U]:
    state += U(0x9E3779B97F4A7C15)
    bits = _mix(state)
    return state, ((bits >> U(32)) * U(n)) >> U(32), ((bits & U(0xFFFFFFFF)) * U(n)) >> U(32)


@numba.njit(parallel=True, fastmath=True)
def mean(x: np.ndarray, count: int) -> np.ndarray:
    """For an even number of rows."""
    n, out = len(x), np.empty(count)
    for replicate in numba.prange(count):
        state, first, second = _mix(U(replicate + 1)), 0.0, 0.0
        for _ in range(n // 2):
            state, i, j = _two_rows(state, n)
            first += x[i]
            second += x[j]
        out[replicate] = (first + second) / n
    return out


@numba.njit(parallel=True, fastmath=True)
def alpha(rows: np.ndarray, count: int) -> np.ndarray:
    """For an even number of rows."""
    n, out = len(rows), np.empty(count)
    for replicate in numba.prange(count):
        state = _mix(U(replicate + 1))
        sx = sy = sxx = syy = sxy = 0.0
        for _ in range(n // 2):
            state, i, j = _two_rows(state, n)
            x, y, u, v = rows[i, 0], rows[i, 1], rows[j, 0], rows[j, 1]
            sx, sy = sx + (x + u), sy + (y + v)
            sxx, syy, sxy = sxx + (x * x + u * u), syy + (y * y + v * v), sxy + (x * y + u * v)
        var_x, var_y, cov = sxx - sx * sx / n, syy - sy * sy / n, sxy - sx * sy / n
        out[replicate] = (var_y - cov) / (var_x + var_y - 2 * cov)
    return out
