import bootfold as bf
import numpy as np
import pandas as pd
import pytest
from bootfold.models import KNNClassifier, Linear, Screened, Tuned
from sklearn import feature_selection, linear_model, model_selection, pipeline
from support import normal, refused

X = normal(90, 30)
Y = X[:, 0] + normal(90, seed=1)


@pytest.mark.parametrize(
    ("model", "test", "y"),
    [
        (Linear(), feature_selection.f_regression, Y),
        *(
            (KNNClassifier(), feature_selection.f_classif, np.digitize(Y, cuts))
            for cuts in ([0], [-1, 0.5])
        ),
    ],
)
def test_screening_inside_the_folds_matches_scikit_learn(model, test, y):
    theirs = pipeline.make_pipeline(feature_selection.SelectKBest(test, k=4), model)
    np.testing.assert_allclose(
        *(bf.cross_validate(own, X, y, rng=1).folds for own in (Screened(model, 4), theirs))
    )


def test_nested_cross_validation_matches_scikit_learn():
    inner, ridges = model_selection.KFold(4), [0.1, 10, 30, 100]
    theirs = model_selection.GridSearchCV(
        linear_model.Ridge(), {"alpha": ridges}, cv=inner, scoring="neg_mean_squared_error"
    )
    np.testing.assert_allclose(
        *(
            bf.cross_validate(own, X, Y, cv=3, rng=1).folds
            for own in (Tuned(Linear(), {"ridge": ridges}, inner), theirs)
        )
    )


def test_the_seed_of_the_call_reaches_the_inner_folds():
    model = Screened(Tuned(Linear(), {"ridge": np.logspace(0, 2, 30)}, cv=3), 10)
    np.testing.assert_array_equal(*(bf.cross_validate(model, X, Y, rng=1).folds for _ in range(2)))


def test_groups_stay_whole_in_the_inner_folds():
    groups = np.arange(90) // 3

    def model(X_train, y_train, X_test, level):
        assert not set(X_train[:, 0]) & set(X_test[:, 0])
        return np.full(len(X_test), level)

    for wrapped in (
        Tuned(model, {"level": [0, 9]}, cv=3),
        Screened(Tuned(model, {"level": [0, 9]}, cv=3), 1),
    ):
        assert bf.cross_validate(
            wrapped, groups[:, None], Y, groups=groups
        ).pooled == pytest.approx(np.mean(Y**2))
    with refused(
        "the folds inside LassoCV (cv=None) would split groups; give it cv=bf.KFold(), or use "
        "bf.models.Tuned"
    ):
        bf.cross_validate(linear_model.LassoCV(), X, Y, groups=groups)


def test_a_tuned_wrapper_predicts_from_a_dataframe_with_text():
    frame = pd.DataFrame({"noise": X[:, 1], "side": np.where(Y > 0, "up", "down")})
    result = bf.tune(
        Tuned(Screened(Linear(), 1), {"model__ridge": [0]}), {"rule": ["one_se"]}, frame, Y, rng=1
    )
    assert result.model.model_.selected_ == ["side[up]"]
    assert result.model.predict({"noise": [0], "side": ["up"]}) == pytest.approx([Y[Y > 0].mean()])


def test_every_fold_gets_its_own_copy_of_a_generator():
    X, generator = normal(90, 3), np.random.default_rng(1)
    y, state = X @ [1, 2, 3] + 3 * normal(90, seed=1), generator.bit_generator.state
    model = bf.models.Tuned(bf.models.Linear(), {"ridge": [0, 3, 10, 30, 100]}, cv=2, rng=generator)
    assert (
        len({bf.cross_validate(model, X, y, rng=1, n_jobs=jobs).estimate for jobs in (1, 1, 2)})
        == 1
    )
    assert generator.bit_generator.state == state
