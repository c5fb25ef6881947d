import bootfold as bf
import numpy as np
import pytest
import scipy.stats
from bootfold.models import KNNRegressor, Linear
from sklearn import linear_model, model_selection, pipeline, preprocessing
from support import islr, normal, refused

X = normal(80, 2)
Y = X[:, 0] ** 2 + normal(80, seed=1)


def test_a_pipeline_and_a_list_of_grids_match_scikit_learn():
    model = pipeline.Pipeline(
        [("terms", preprocessing.PolynomialFeatures()), ("fit", linear_model.Ridge())]
    )
    grid, cv = (
        [{"terms__degree": [1, 2], "fit__alpha": [1, 50]}, {"fit": [linear_model.Lasso(0.1)]}],
        bf.KFold(4, rng=1),
    )
    ours, theirs = (
        bf.tune(model, grid, X, Y, cv=cv, score="r2"),
        model_selection.GridSearchCV(model, grid, cv=cv).fit(X, Y),
    )
    assert (ours.candidates, ours.best, ours.one_se) == (
        theirs.cv_results_["params"],
        theirs.best_params_,
        None,
    )
    np.testing.assert_allclose(ours.estimates, theirs.cv_results_["mean_test_score"])
    np.testing.assert_allclose(ours.model.predict(X), theirs.predict(X))


def test_all_candidates_get_the_same_splits_from_a_splitter_that_never_repeats():
    result = bf.tune(
        linear_model.Ridge(), {"alpha": [1, 1, 1]}, X, Y, cv=model_selection.ShuffleSplit(3)
    )
    assert len(set(result.estimates)) == 1


@pytest.mark.parametrize(
    ("model", "name", "values", "simplest"),
    [
        (Linear(), "degree", range(1, 9), min),
        (Linear(2), "ridge", np.logspace(2, 9, 15), max),
        (KNNRegressor(), "k", range(1, 200, 9), max),
    ],
)
def test_one_se_is_the_simplest_within_a_standard_error_in_any_order(model, name, values, simplest):
    auto = islr("Auto")
    for seed in range(3):
        shuffled = np.random.default_rng(seed).permutation(values)
        result = bf.tune(model, {name: shuffled}, auto.horsepower, auto.mpg, rule="one_se", rng=1)
        within = (
            result.estimates
            <= result.estimates.min() + result.standard_errors[result.estimates.argmin()]
        )
        assert result.one_se == {name: simplest(shuffled[within])}
        assert getattr(result.model, name) == result.one_se[name]


def test_one_se_follows_the_given_complexity_and_guesses_none():
    model, grid = linear_model.Ridge(), {"alpha": [0.1, 1, 10]}
    assert bf.tune(
        model, grid, X, Y, complexity=lambda settings: -settings["alpha"], rng=1
    ).one_se == {"alpha": 10}
    with refused(
        'rule="one_se" must know which candidate is simpler; pass complexity=, a function from '
        "the settings to a number"
    ):
        bf.tune(model, grid, X, Y, rule="one_se")


def test_training_and_test_curves_are_of_fits_to_all_the_rows():
    result = bf.tune(Linear(), {"degree": [1, 2]}, X[:50], Y[:50], test=(X[50:], Y[50:]))
    errors = np.array([Linear(degree).fit(X[:50], Y[:50]).predict(X) - Y for degree in (1, 2)]) ** 2
    np.testing.assert_allclose(
        [result.training, result.test], [errors[:, :50].mean(axis=1), errors[:, 50:].mean(axis=1)]
    )


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_outside_model_has_the_curves_and_the_choice_of_its_own_fits(n_jobs):
    alphas, test = [1e4, 0.1, 50], (X[50:], X[50:, 0])
    result = bf.tune(
        linear_model.Ridge(), {"alpha": alphas}, X[:50], X[:50, 0], test=test, n_jobs=n_jobs
    )
    fits = [linear_model.Ridge(alpha).fit(X[:50], X[:50, 0]) for alpha in alphas]
    errors = np.array([fit.predict(X) - X[:, 0] for fit in fits]) ** 2
    np.testing.assert_allclose(
        [result.training, result.test], [errors[:, :50].mean(axis=1), errors[:, 50:].mean(axis=1)]
    )
    np.testing.assert_allclose(result.model.coef_, fits[1].coef_)


@pytest.mark.parametrize(
    ("options", "whole_fits"), [({"test": (X, Y)}, 3), ({"training": False}, 1)]
)
def test_no_candidate_is_fitted_to_all_the_rows_twice(options, whole_fits):
    sizes = []

    class Noted(linear_model.Ridge):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    bf.tune(Noted(), {"alpha": [1, 2, 3]}, X, Y, cv=4, **options)
    assert sizes == [60] * 12 + [80] * whole_fits


def test_a_function_may_change_its_training_rows():
    def shrunk_mean(_, y, new, factor):
        y *= factor
        return np.full(len(new), y.mean())

    result = bf.tune(shrunk_mean, {"factor": [0.5, 0.1]}, X, Y, test=(X, Y), rng=1)
    errors = [np.mean((Y - factor * Y.mean()) ** 2) for factor in (0.5, 0.1)]
    np.testing.assert_allclose([result.training, result.test], [errors, errors])
    np.testing.assert_allclose([result.model.predict(X) for _ in range(2)], Y.mean() / 2)


def test_a_mistyped_grid_is_refused():
    with refused("Linear has no setting 'alpha'; it has 'degree', 'ridge'"):
        bf.tune(Linear(), {"alpha": [1]}, X, Y)
    with refused("grid['degree'] must be a list of values, not 3", TypeError):
        bf.tune(Linear(), {"degree": 3}, X, Y)


def test_a_comparison_is_the_corrected_paired_t_test_over_all_pairs():
    models = {"line": Linear(), "curve": Linear(2), "ridge": linear_model.Ridge()}
    result = bf.compare(models, X, Y, rng=1)
    folds = np.array([bf.cross_validate(model, X, Y, rng=1).folds for model in models.values()])
    gaps = folds[0] - folds[1]
    law = scipy.stats.t(9, gaps.mean(), gaps.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9))
    assert result.best == "curve"
    np.testing.assert_allclose(result.estimates, folds.mean(axis=1))
    assert (*(end[0] for end in result.confidence_interval), result.pvalues[0]) == pytest.approx(
        (*law.interval(0.95 ** (1 / 3)), 1 - (1 - 2 * law.cdf(0)) ** 3)
    )
    assert (result.differences[1], result.pvalues[1]) == (0, 1)


def test_two_models_are_compared_without_adjustment():
    models = {"line": Linear(), "curve": Linear(2)}
    line, curve = (bf.cross_validate(model, X, Y, rng=1).folds for model in models.values())
    t = scipy.stats.ttest_rel(line, curve).statistic / np.sqrt(1 + 10 / 9)
    assert bf.compare(models, X, Y, rng=1).pvalues[0] == pytest.approx(2 * scipy.stats.t(9).sf(t))


def test_the_best_of_twenty_equal_models_is_seldom_called_better():
    rng = np.random.default_rng(0)
    models = {j: lambda X, y, new, j=j: new[:, j] for j in range(20)}
    false_alarms = 0
    for _ in range(100):
        columns = rng.normal(size=(100, 20))
        result = bf.compare(models, columns, rng.normal(size=100), cv=5, rng=rng)
        np.testing.assert_array_equal(result.confidence_interval.low > 0, result.pvalues < 0.05)
        false_alarms += result.pvalues.min() < 0.05
    assert false_alarms <= scipy.stats.binom(100, 0.05).ppf(0.99)
