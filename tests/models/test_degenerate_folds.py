"""Folds that lack a class, or whose columns are all alike, get the fit that their rows would."""

import bootfold as bf
import numpy as np
import pytest
from bootfold.models import Linear, Logistic
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold


def expected_probabilities(x, y, train, classes):
    reference = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-12)
    reference.fit(x[train], y[train])
    probabilities = np.zeros((len(x), classes))
    probabilities[:, reference.classes_] = reference.predict_proba(x)
    return probabilities


def classified(classes):
    y = np.arange(60) % classes
    return np.random.default_rng(0).normal(size=(60, 2)) + y[:, None], y


@pytest.mark.parametrize(("classes", "absent"), [(3, 0), (3, 1), (3, 2), (4, 0), (4, 2)])
def test_an_absent_class_leaves_the_ridge_of_the_others_alone(classes, absent):
    x, y = classified(classes)
    train = np.flatnonzero(y != absent)[:30]
    test = np.setdiff1d(np.arange(60), train)
    expected = expected_probabilities(x, y, train, classes)

    held_out = bf.cross_validate(Logistic(ridge=10), x, y, cv=[(train, test)]).held_out
    np.testing.assert_allclose(held_out["probability"], expected[test], atol=1e-9)
    weighted = Logistic(ridge=10).fit(x, y, np.isin(np.arange(60), train).astype(float))
    np.testing.assert_allclose(weighted.predict_proba(x), expected, atol=1e-9)


@pytest.mark.parametrize(("classes", "present"), [(2, 0), (2, 1), (3, 0), (3, 2)])
def test_a_lone_class_is_certain(classes, present):
    x, y = classified(classes)
    model = Logistic(ridge=10).fit(x, y, (y == present).astype(float))
    np.testing.assert_array_equal(model.predict_proba(x), np.eye(classes)[[present] * 60])


@pytest.mark.parametrize("levels", [20, 34, 35, 64, 140])
def test_ridges_tuned_on_balanced_dummies_give_the_single_fits_errors(levels):
    x = {"level": np.repeat([f"level {index}" for index in range(levels)], 10)}
    y = np.random.default_rng(0).normal(size=10 * levels)
    ridges = [1e-4, 1, 100]
    singles = [bf.cross_validate(Linear(ridge=ridge), x, y, rng=1).estimate for ridge in ridges]
    tuned = bf.tune(Linear(), {"ridge": ridges}, x, y, rng=1)
    np.testing.assert_allclose(tuned.estimates, singles, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("counts", [(6, 6), (7, 5, 11), (10, 2, 4)])
def test_unshuffled_stratified_folds_are_runs_within_each_class(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    found = bf.KFold(3, shuffle=False, stratify=True).split(y[:, None], y)
    for (_, test), (_, expected) in zip(found, StratifiedKFold(3).split(y, y), strict=True):
        np.testing.assert_array_equal(test, expected)
