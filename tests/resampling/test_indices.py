import bootfold as bf
import numpy as np
import pytest
import scipy.stats
from support import SIGMAS, refused


@pytest.mark.parametrize("n", [2, 3, 17, 2047, 2048, 2049, 131_073])
def test_indices_are_uniform(n):
    indices = bf.bootstrap_indices(n, 2_000_000 // n, rng=1)
    assert (indices.shape, indices.dtype, indices.min(), indices.max()) == (
        (2_000_000 // n, n),
        np.intp,
        0,
        n - 1,
    )
    assert 1e-5 < scipy.stats.chisquare(np.bincount(indices.ravel())).pvalue < 1 - 1e-5


@pytest.mark.parametrize("lag", [1, 2, 16, 100, 2048])
def test_indices_are_independent(lag):
    flat = bf.bootstrap_indices(100, 10_000, rng=1).ravel()
    assert abs(np.corrcoef(flat[lag:], flat[:-lag])[0, 1]) < SIGMAS / np.sqrt(len(flat))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.uint64])
def test_every_integer_type_gets_the_same_indices(dtype):
    indices = bf.bootstrap_indices(128, 50, dtype=dtype, rng=1)
    assert indices.dtype == dtype
    np.testing.assert_array_equal(indices, bf.bootstrap_indices(128, 50, rng=1))


def test_a_type_that_is_too_small_is_refused():
    with refused("dtype must be a native integer type that holds 128, not dtype('int8')"):
        bf.bootstrap_indices(129, 1, dtype=np.int8)
