import pickle

import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from bootfold import stats
from support import assert_same_law, normal, refused

USER = np.arange(6000) % 1000
FRAME = pd.DataFrame(
    {
        "user": USER,
        "x": np.sort(normal(6000)) + normal(1000, seed=1)[USER],
        "y": normal(6000, seed=2) + 3,
        "arm": np.where(np.arange(6000) < 2000, "A", "B"),
    }
)
STATISTICS = {name: getattr(stats, name)("x") for name in ("mean", "std", "skew", "kurtosis")} | {
    name: getattr(stats, name)("x", "y") for name in ("corr", "alpha", "r2", "ols")
}
STATISTICS |= {"lift": stats.mean("y").where(arm="B") / stats.mean("y").where(arm="A")}


def streamed(frame, statistic=STATISTICS, cuts=(1, 2, 500, 500, 4000), **options):
    stream = bf.StreamingBootstrap(statistic, **options)
    for start, stop in zip((0, *cuts), (*cuts, None), strict=True):
        stream.update(frame[start:stop])
    return stream


@pytest.mark.parametrize("clusters", [None, "user"])
def test_a_stream_has_the_law_of_the_bootstrap_in_memory(clusters):
    statistics = STATISTICS | ({} if clusters else {"total": stats.sum("y")})
    ours, expected = (
        streamed(FRAME, statistics, clusters=clusters, rng=1).result(),
        bf.bootstrap(FRAME, statistics, clusters=clusters, method="basic", rng=2),
    )
    np.testing.assert_allclose(ours.estimate, expected.estimate, rtol=1e-9)
    for name in ours.names:
        assert_same_law(ours[name].replicates, expected[name].replicates)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_batches_keep_their_digits_at_any_shift_and_scale(shift, scale):
    frame, statistics = (
        FRAME.assign(x=FRAME.x * scale + shift, y=FRAME.y * scale),
        {name: STATISTICS[name] for name in ("std", "kurtosis", "corr", "alpha")},
    )
    np.testing.assert_allclose(
        streamed(frame, statistics, rng=1).result().estimate,
        bf.jackknife(frame, statistics).estimate,
        rtol=1e-9,
    )


@pytest.mark.parametrize("ids", [USER, [f"user {user}" for user in USER]])
def test_clusters_get_the_same_weights_however_the_rows_are_cut_and_merged(ids):
    frame = FRAME.assign(user=ids)
    whole, first, second = (
        streamed(own, clusters="user", rng=1)
        for own in (frame, frame[:2500], frame[2500:].astype({"user": object}))
    )
    merged = first.merge(pickle.loads(pickle.dumps(second)))
    np.testing.assert_allclose(
        merged.result().replicates, whole.result().replicates, rtol=1e-7, atol=1e-11
    )


def test_a_refused_batch_leaves_the_stream_as_it_was():
    spoiled, clean = streamed(FRAME, rng=1), streamed(FRAME, rng=1)
    with pytest.raises(ValueError, match="column 'y' has 6,000 missing values"):
        spoiled.update(FRAME.assign(y=np.nan))
    assert spoiled.update(FRAME).result().to_dict() == clean.update(FRAME).result().to_dict()


def test_a_stream_of_zeros_claims_no_certainty():
    assert (
        streamed(np.zeros(5000), "mean").result().confidence_interval
        == bf.bootstrap(np.zeros(5000), "mean").confidence_interval
    )


def test_what_a_stream_cannot_do_is_refused():
    with refused("streams without clusters merge only once, and only if their rng differ"):
        streamed(FRAME, rng=1).merge(streamed(FRAME, rng=1))
    with refused("streams with clusters merge only if they have the same rng"):
        streamed(FRAME, clusters="user").merge(streamed(FRAME, clusters="user"))
    with refused(
        "median(x) needs all the rows at once; data in pieces take built-in statistics of sums"
    ):
        streamed(FRAME, stats.median("x"))
    with refused("sum(x).where(arm='b') has no rows: none is complete and meets its conditions"):
        streamed(FRAME, stats.sum("x").where(arm="b")).result()
    with refused(
        "a total needs the number of clusters, which a stream does not keep; use a mean or a ratio"
    ):
        streamed(FRAME, stats.sum("x"), clusters="user").result()
    with refused("method must be one of 'auto', 'percentile', 'basic', 'normal', not 'bca'"):
        streamed(FRAME).result(method="bca")


def rare_events():
    rng = np.random.default_rng(0)
    n = 2000
    hit = np.isin(np.arange(n), [5, 700, 1201, 1500, 1503])
    return {
        "arm": np.arange(n) % 10 == 9,
        "hit": hit,
        "coded": np.where(hit, 100.0, -1.0),
        "guess": np.isin(np.arange(n), [5, 700, 1201, 9, 11, 13]),
        "views": 1 + rng.poisson(3, n),
    }


HITS = bf.stats.mean("hit")
CLICKS = bf.stats.sum("hit") / bf.stats.sum("views")


@pytest.mark.parametrize(
    ("statistic", "fraction"),
    [
        (HITS, 1e-9),
        (bf.stats.sum("hit"), 1e-9),
        (bf.stats.mean("coded"), 1e-9),
        (bf.stats.recall("hit", "guess"), 1e-9),
        (bf.stats.f1("hit", "guess"), 1e-9),
        (HITS.where(arm=True) - HITS.where(arm=False), 1e-9),
        (CLICKS, 0.05),
        (CLICKS.where(arm=True) - CLICKS.where(arm=False), 0.05),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.* is undefined in")
def test_rare_events_get_the_score_interval_that_they_get_in_memory(statistic, fraction):
    data = rare_events()
    stream = bf.StreamingBootstrap(statistic, rng=1)
    for start in range(0, 2000, 400):
        stream.update({name: column[start : start + 400] for name, column in data.items()})
    result = stream.result()
    expected = bf.bootstrap(data, statistic, rng=1)
    assert result.method == expected.method != "envelope"
    tolerance = fraction * np.ptp(expected.confidence_interval)
    assert result.confidence_interval == pytest.approx(expected.confidence_interval, abs=tolerance)
