import bootfold as bf
import numpy as np
import pytest
from support import normal, refused

X = normal(50)


@pytest.mark.parametrize(
    "make",
    [
        lambda: None,
        lambda: 7,
        lambda: np.uint8(7),
        lambda: 2**100,
        lambda: np.random.SeedSequence(7),
        lambda: np.random.default_rng(7),
    ],
)
def test_the_recorded_seed_repeats_any_run(make):
    first = bf.bootstrap(X, "mean", n_resamples=99, rng=make())
    assert first.seed < 2**53
    np.testing.assert_array_equal(
        bf.bootstrap(X, "mean", n_resamples=99, rng=first.seed).replicates, first.replicates
    )


def test_a_generator_moves_on():
    rng = np.random.default_rng(1)
    assert bf.bootstrap(X, "mean", rng=rng).seed != bf.bootstrap(X, "mean", rng=rng).seed


@pytest.mark.parametrize("statistic", ["mean", lambda x: x.mean()])
def test_neighbouring_seeds_share_no_replicate(statistic):
    one, two = (bf.bootstrap_replicates(X, statistic, 5000, rng=seed) for seed in (1, 2))
    assert len(np.union1d(one, two)) == 10_000


@pytest.mark.parametrize("n", [5, 100, 20_000])
def test_more_resamples_extend_fewer(n):
    many = bf.bootstrap_replicates(normal(n), "mean", 500, rng=1)
    np.testing.assert_array_equal(bf.bootstrap_replicates(normal(n), "mean", 37, rng=1), many[:37])


def test_a_bad_seed_is_refused():
    allowed = "rng must be a whole number (0 or more), a SeedSequence, a Generator or None"
    with refused(f"{allowed}, not -1"):
        bf.bootstrap(X, "mean", rng=-1)
    with refused(f"{allowed}, not 1.5", TypeError):
        bf.bootstrap(X, "mean", rng=1.5)
