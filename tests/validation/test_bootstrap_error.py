import bootfold as bf
import numpy as np
import pytest
from bootfold.models import KNNClassifier, Linear
from sklearn import ensemble, metrics, tree
from support import SIGMAS, least_squares, normal

X = normal(40, 3)
Y = X[:, 0] + normal(40, seed=1)


def test_each_method_equals_its_definition():
    resamples = np.array([train for train, _ in bf.OutOfBag(50, rng=1).split(X)])
    fitted = least_squares(X, Y, X)
    losses = np.array([(least_squares(X[rows], Y[rows], X) - Y) ** 2 for rows in resamples])
    is_out = np.array([~np.isin(range(40), rows) for rows in resamples])
    training, gamma = np.mean((fitted - Y) ** 2), np.mean((fitted[:, None] - Y) ** 2)
    out_of_bag = np.mean((losses * is_out).sum(axis=0) / is_out.sum(axis=0))
    weight = 0.632 / (1 - 0.368 * (out_of_bag - training) / (gamma - training))
    expected = {
        "oob": out_of_bag,
        ".632": 0.368 * training + 0.632 * out_of_bag,
        ".632+": (1 - weight) * training + weight * out_of_bag,
        "optimism": training + losses.mean() - np.take_along_axis(losses, resamples, axis=1).mean(),
    }
    for method, value in expected.items():
        assert bf.bootstrap_error(
            Linear(), X, Y, method=method, n_resamples=50, rng=1
        ).estimate == pytest.approx(value)


def test_the_plus_is_clipped_at_the_no_information_rate():
    # Each row's nearest other row has the other class.
    x, y = np.arange(60), np.arange(60) % 2
    result = bf.bootstrap_error(KNNClassifier(1), x, y, rng=1)
    assert (result.training, result.no_information) == (0, 0.5)
    assert result.out_of_bag > 0.5
    assert result.estimate == pytest.approx(0.632 * result.out_of_bag + 0.368 * 0.5)
    assert bf.bootstrap_error(
        KNNClassifier(1), x, y, score="accuracy", rng=1
    ).estimate == pytest.approx(1 - result.estimate)


def test_groups_are_drawn_whole():
    groups = np.arange(200) // 4
    x, y = normal(50)[groups], normal(50, seed=1)[groups] > 0
    assert bf.bootstrap_error(
        KNNClassifier(1), x, y, groups=groups, method="oob", rng=1
    ).estimate == pytest.approx(0.5, abs=SIGMAS * np.sqrt(0.25 / 50))


def test_the_squared_no_information_error_is_that_of_all_the_pairs():
    x = normal(1500)
    y = 1e6 + x + normal(1500, seed=1)
    fitted = np.polyval(np.polyfit(x, y, 1), x)
    result = bf.bootstrap_error(bf.models.Linear(), x, y, n_resamples=2, rng=1)
    assert result.no_information == pytest.approx(
        np.mean(np.subtract.outer(y, fitted) ** 2), rel=1e-8
    )


@pytest.mark.parametrize(
    ("model", "method", "metric"),
    [
        (KNNClassifier(1), "optimism", {}),
        (KNNClassifier(1), ".632", {"score": "accuracy"}),
        (tree.DecisionTreeClassifier(random_state=0), "optimism", {"score": metrics.f1_score}),
        (ensemble.RandomForestClassifier(10, random_state=0), "optimism", {"score": "auc"}),
    ],
)
def test_the_training_error_of_a_model_that_memorises_is_not_trusted(model, method, metric):
    with pytest.raises(ValueError, match=r"memorises its rows.*use cross_validate"):
        bf.bootstrap_error(model, X, Y > 0, method=method, n_resamples=10, rng=1, **metric)


def test_least_squares_with_many_columns_keeps_its_optimism_correction():
    result = bf.bootstrap_error(
        Linear(), normal(200, 50), normal(200, seed=1), method="optimism", n_resamples=50, rng=1
    )
    assert result.estimate == pytest.approx(1 + 50 / 149, rel=0.25)
