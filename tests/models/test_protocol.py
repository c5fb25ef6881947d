import warnings

import pytest
from bootfold import models
from sklearn.utils.estimator_checks import estimator_checks_generator

MODELS = [
    models.Linear(),
    models.Logistic(ridge=0.1),
    models.KNNClassifier(),
    models.KNNRegressor(),
    models.Stepwise(1),
    models.Screened(models.Linear(), keep=1),
    models.Screened(models.Logistic(ridge=0.1), keep=2),
    models.Tuned(models.Linear(), {"ridge": [0.1, 1]}, cv=2, rng=1),
    models.Screened(models.KNNClassifier(), keep=2),
    models.Screened(models.KNNRegressor(), keep=2),
    models.Tuned(models.KNNClassifier(), {"k": [1, 2]}, cv=2, rng=1),
    models.Tuned(models.KNNRegressor(), {"k": [1, 2]}, cv=2, rng=1),
    models.Tuned(models.Logistic(), {"ridge": [0.1, 1]}, cv=2, rng=1),
]
#: The checks that the built-ins fail on purpose. docs/cross-validation.md has the same list.
EXCEPTIONS = {
    "check_fit1d": "a one-dimensional X is one column",
    "check_fit2d_predict1d": "a one-dimensional X is one column",
    "check_supervised_y_2d": "a column of responses is taken without a warning",
    "check_complex_data": "the error is a TypeError that names the column",
    "check_dtype_object": "the error names the column in other words",
    "check_fit2d_1sample": "Tuned refuses one row in other words",
}
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Estimator .* does not inherit from")
    CHECKS = [
        (model, check, getattr(check, "func", check).__name__)
        for own in MODELS
        for model, check in estimator_checks_generator(own)
    ]


@pytest.mark.parametrize(
    ("model", "check"),
    [
        pytest.param(model, check, id=f"{model!r}-{name}")
        for model, check, name in CHECKS
        if name not in EXCEPTIONS
    ],
)
def test_scikit_learns_estimator_checks_pass(model, check):
    check(model)
