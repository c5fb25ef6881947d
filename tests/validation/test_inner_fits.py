"""What reaches the parts of a model: copies, groups, weights, the metric and the seed."""

from functools import partial

import bootfold as bf
import numpy as np
import pytest
import sklearn
from bootfold.models import KNNClassifier, KNNRegressor, Linear, Screened, Tuned
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import folds_by_row_number, normal, refused

X, SPLITS = normal(60, 2), folds_by_row_number(60, 2)
Y = X @ [1, 2] + normal(60, seed=1)


class Stranger(RegressorMixin, BaseEstimator):
    """Notes whether it is asked about an id, its first column, that it was fitted to."""

    met: list[bool] = []  # noqa: RUF012

    def __init__(self, level=0):
        self.level = level

    def fit(self, X, y):
        self.ids_, self.coef_ = set(X[:, 0]), np.arange(X.shape[1], 0, -1)
        return self

    def predict(self, X):
        self.met.append(bool(self.ids_ & set(X[:, 0])))
        return np.full(len(X), float(self.level))


def with_inner_folds(cv):
    search = partial(GridSearchCV, cv=cv, error_score="raise")
    tuned = partial(Tuned, cv=cv)
    levels = {"level": [0, 1]}
    return [
        tuned(Stranger(), levels),
        Screened(tuned(Stranger(), levels), 1),
        make_pipeline(FunctionTransformer(), tuned(Stranger(), levels)),
        tuned(tuned(Stranger(), levels), {}),
        tuned(search(Stranger(), levels), {}),
        search(Stranger(), levels),
        make_pipeline(FunctionTransformer(), search(Stranger(), levels)),
        search(search(Stranger(), levels), {}),
        StackingRegressor([("inner", search(Stranger(), levels))], Ridge(), cv=cv),
    ]


@pytest.mark.parametrize(
    "model",
    [
        *with_inner_folds(3),
        *with_inner_folds(KFold(3, shuffle=True, random_state=0))[::5],
        Tuned(Stranger(), {}, cv="loo"),
    ],
)
def test_copies_of_a_row_stay_on_one_side_of_the_inner_folds(model):
    Stranger.met.clear()
    bf.cross_validate(model, X[:, :1], Y, cv=bf.OutOfBag(2), rng=1)
    assert len(Stranger.met) > 2
    assert not any(Stranger.met)


def test_tuning_on_resamples_of_noise_does_not_choose_one_neighbour():
    noise = normal(150, seed=2)
    model = Tuned(KNNRegressor(), {"k": [1, 5, 25, 60]})
    result = bf.bootstrap_error(model, normal(150, 2), noise, method="oob", n_resamples=20, rng=1)
    # One neighbour has twice the variance as its error, and many have the variance.
    assert result.estimate / noise.var() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        *with_inner_folds(GroupKFold(2))[:-1],
        *with_inner_folds(bf.KFold(2, rng=1))[5:-1],
        RFECV(Stranger(), cv=GroupKFold(2)),
        StackingRegressor([("inner", Stranger())], Ridge(), cv=GroupKFold(2)),
    ],
)
def test_groups_reach_every_inner_splitter_that_keeps_them(model, routing):
    groups = np.arange(60) % 20
    Stranger.met.clear()
    with sklearn.config_context(enable_metadata_routing=routing):
        bf.cross_validate(model, groups[:, None] * 1.0 + [0, 0], Y, groups=groups, cv=2, rng=1)
    assert len(Stranger.met) > 2
    assert not any(Stranger.met)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(ColumnTransformer([("all", StandardScaler(), [0, 1])]), Ridge(30)),
        make_pipeline(make_pipeline(StandardScaler()), Ridge(30)),
        make_pipeline(make_union(make_pipeline(StandardScaler())), Linear(ridge=30)),
        Tuned(make_pipeline(make_union(StandardScaler()), Ridge(30)), {}, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), Ridge(30)), {}, cv=2, scoring="r2"),
    ],
)
def test_weights_reach_a_scaler_at_any_depth(model):
    weights = np.exp(2 * X[:, 0])

    def by_hand(X_train, y_train, X_test, sample_weight):
        scale = StandardScaler().fit(X_train, sample_weight=sample_weight).transform
        return Ridge(30).fit(scale(X_train), y_train, sample_weight).predict(scale(X_test))

    run = partial(bf.cross_validate, X=X, y=Y, sample_weight=weights, cv=SPLITS)
    np.testing.assert_allclose(run(model).folds, run(by_hand).folds)


def test_weights_reach_a_selector_with_folds_of_its_own():
    keeps_both = make_pipeline(RFECV(Ridge(), min_features_to_select=2, cv=2), Ridge(30))
    run = partial(bf.cross_validate, X=X, y=Y, sample_weight=np.exp(X[:, 0]), cv=SPLITS)
    np.testing.assert_allclose(run(keeps_both).folds, run(Ridge(30)).folds)


def test_weights_or_groups_that_cannot_reach_a_part_are_refused():
    search = GridSearchCV(make_pipeline(StandardScaler(), KNNRegressor()), {})
    with refused("KNNRegressor takes no sample_weight, so the weights cannot reach the fit"):
        bf.cross_validate(search, X, Y, sample_weight=np.exp(Y))
    with refused(
        "a stack cannot pass groups on to the folds inside GridSearchCV; fix that model's "
        "settings, and tune them around the stack with bf.models.Tuned"
    ):
        bf.cross_validate(with_inner_folds(GroupKFold(2))[-1], X, Y, groups=np.arange(60) % 20)


@pytest.mark.parametrize(
    "wrap", [lambda model: model, Screened, partial(make_pipeline, StandardScaler())]
)
@pytest.mark.parametrize("options", [{"score": "auc"}, {"score": "recall", "positive": "a"}])
def test_tuned_takes_the_metric_of_the_call_unless_it_has_one(wrap, options):
    X = normal(200, 2)
    y = np.where(X[:, 0] + normal(200, seed=1) > 0.8, "a", "b")

    def folds(**settings):
        model = wrap(Tuned(KNNClassifier(), {"k": [1, 5, 15, 45]}, cv=3, **settings))
        return bf.cross_validate(model, X, y, cv=3, rng=1, **options).folds.tolist()

    told = folds(scoring=options["score"], positive=options.get("positive"), rng=1)
    assert folds() == told != folds(loss="error_rate")
