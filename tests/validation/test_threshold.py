import bootfold as bf
import numpy as np
import pytest
import scipy.stats
from bootfold.models import Logistic
from sklearn import metrics
from support import SIGMAS, islr, normal, refused

Y = np.arange(400) % 2
SCORES = normal(400) + 1.5 * Y


def share_of_caps_that_hold(runs, cap, repeats=1, **options):
    y, groups = np.repeat(Y, repeats), None if repeats == 1 else np.repeat(np.arange(400), repeats)
    thresholds = [
        bf.tune_threshold(
            None,
            np.repeat(normal(400, seed=seed), repeats) + 1.5 * y,
            y,
            cv=2,
            groups=groups,
            rng=1,
            **{cap: 0.1},
            **options,
        ).threshold
        for seed in range(runs)
    ]
    rates = (
        scipy.stats.norm(1.5).cdf(thresholds)
        if "negative" in cap
        else scipy.stats.norm.sf(thresholds)
    )
    return np.mean(rates <= 0.1)


@pytest.mark.parametrize("cap", ["max_false_negative_rate", "max_false_positive_rate"])
def test_a_cap_holds_as_often_as_the_binomial_says(cap):
    tails = scipy.stats.binom(200, 0.1).sf(np.arange(200))
    exact = tails[tails >= 0.95].min()
    assert share_of_caps_that_hold(1000, cap) == pytest.approx(
        exact, abs=SIGMAS * np.sqrt(0.05 * 0.95 / 1000)
    )
    assert share_of_caps_that_hold(300, cap, confidence_level=None) < 0.44 + SIGMAS * np.sqrt(
        0.25 / 300
    )


def test_copies_of_a_row_in_a_group_add_no_confidence():
    assert share_of_caps_that_hold(
        400, "max_false_negative_rate", repeats=8
    ) > 0.95 - SIGMAS * np.sqrt(0.05 * 0.95 / 400)


def test_ten_percent_at_95_needs_29_positives():
    assert (
        bf.tune_threshold(None, SCORES[:58], Y[:58], max_false_negative_rate=0.1).threshold
        == SCORES[1:58:2].min()
    )
    with refused(
        "a cap of 0.1 with confidence 0.95 needs 29 positives, but there are 28; raise the cap, "
        "or lower confidence_level"
    ):
        bf.tune_threshold(None, SCORES[:56], Y[:56], max_false_negative_rate=0.1)


@pytest.mark.parametrize(
    ("objective", "loss"),
    [
        ({"loss": bf.Costs(5, 1)}, lambda y, said: np.mean(5 * (y > said) + (y < said))),
        ({"score": "f1"}, lambda y, said: -metrics.f1_score(y, said)),
        ({"score": metrics.f1_score}, lambda y, said: -metrics.f1_score(y, said)),
    ],
)
def test_no_other_threshold_has_a_lower_loss(objective, loss):
    y, scores = Y[:60], SCORES[:60].round(1)
    threshold = bf.tune_threshold(None, scores, y, cv=2, **objective).threshold
    assert loss(y, scores >= threshold) == pytest.approx(
        min(loss(y, scores >= cut) for cut in scores)
    )


def test_rates_come_from_rows_that_did_not_choose_their_threshold():
    halves = [(np.arange(200, 400), np.arange(200)), (np.arange(200), np.arange(200, 400))]
    said = [
        SCORES[test]
        >= bf.tune_threshold(None, SCORES[train], Y[train], loss="error_rate").threshold
        for train, test in halves
    ]
    assert bf.tune_threshold(None, SCORES, Y, loss="error_rate", cv=halves).error_rate == np.mean(
        np.concatenate(said) != Y
    )


@pytest.mark.parametrize(("positive", "column"), [("No", 0), ("Yes", 1)])
def test_the_model_applies_the_threshold(positive, column):
    X, y = islr("Default")[["balance", "student"]], islr("Default").default
    result = bf.tune_threshold(
        Logistic(), X, y, max_false_negative_rate=0.1, positive=positive, rng=1
    )
    np.testing.assert_array_equal(
        result.model.predict(X) == positive,
        Logistic().fit(X, y).predict_proba(X)[:, column] >= result.threshold,
    )
    assert result.false_negative_rate < 0.1


def test_it_takes_exactly_one_objective():
    with refused(
        "pass exactly one of max_false_negative_rate, max_false_positive_rate, loss, score; got 0"
    ):
        bf.tune_threshold(None, SCORES, Y)


@pytest.mark.parametrize("cap", ["max_false_negative_rate", "max_false_positive_rate"])
def test_a_cap_holds_for_the_refitted_model_when_scores_are_tied(cap):
    chances, rng = np.array([0.1, 0.3, 0.5, 0.7, 0.9]), np.random.default_rng(0)
    levels, broken, gaps = np.array(list("abcde")), 0, []
    shares = chances if "negative" in cap else 1 - chances
    for seed in range(100):
        kinds = rng.integers(5, size=1000)
        result = bf.tune_threshold(
            bf.models.Logistic(),
            levels[kinds],
            rng.random(1000) < chances[kinds],
            rng=seed,
            **{cap: 0.3},
        )
        is_wrong = result.model.predict(levels) != ("negative" in cap)
        rate = shares @ is_wrong / shares.sum()
        broken += rate > 0.3
        gaps.append(getattr(result, cap[4:]) - rate)
    assert broken <= 10
    assert abs(np.mean(gaps)) < 0.02
