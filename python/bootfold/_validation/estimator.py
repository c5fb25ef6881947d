"""scikit-learn's estimator protocol, without scikit-learn."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .. import _core
from .._data.arguments import listing, parameters_of
from .._data.columns import SERIAL, as_floats, encode
from .._data.features import Coding, features_of
from .._data.table import vector_of
from .._data.types import Array, Floats
from .dataset import Dataset, columns_of, rows_of
from .metrics import evaluate_primitive

if TYPE_CHECKING:
    from inspect import Parameter


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


def settings_of(model: Any) -> dict[str, Any]:
    """What the model was built with, without the settings of the models within it."""
    if not hasattr(model, "get_params"):
        return {}
    return dict(model.get_params(deep=False) if _follows_protocol(model) else model.get_params())


def _follows_protocol(model: Any) -> bool:
    return hasattr(model, "__sklearn_clone__") or "deep" in parameters_of(model.get_params)


def clone(model: Any) -> Any:
    """An unfitted copy, rebuilt from the settings. Without ``get_params``, a plain copy."""
    if isinstance(model, type):
        return model
    if hasattr(model, "__sklearn_clone__"):
        return model.__sklearn_clone__()
    if not hasattr(model, "fit"):
        return model
    if not hasattr(model, "get_params"):
        return copy.deepcopy(model)
    if "sklearn.base" in sys.modules and _follows_protocol(model):
        return sys.modules["sklearn.base"].clone(model)
    return type(model)(**_cloned_setting(settings_of(model)))


def _cloned_setting(setting: Any) -> Any:
    if type(setting) is dict:
        return {name: _cloned_setting(item) for name, item in setting.items()}
    if type(setting) in (list, tuple):
        return type(setting)(map(_cloned_setting, setting))
    return clone(setting) if hasattr(setting, "fit") else copy.deepcopy(setting)


def kind_of(model: Any) -> str | None:
    """``"classifier"``, ``"regressor"``, or ``None`` if the model does not say."""
    kind = getattr(model, "_estimator_type", None)
    if kind is None and hasattr(model, "__sklearn_tags__") and not isinstance(model, Estimator):
        kind = model.__sklearn_tags__().estimator_type
    if kind is None and hasattr(model, "predict_proba"):
        return "classifier"
    return kind if kind in ("classifier", "regressor") else None


_parameters_of: Callable[[type], dict[str, Parameter]] = cache(parameters_of)


class Estimator:
    """Settings are stored as given and checked in ``fit``, as scikit-learn requires."""

    _estimator_type: str | None
    _coding: Coding
    classes_: Array

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, with those of an inner model as ``model__name``."""
        settings = {name: getattr(self, name) for name in _parameters_of(type(self))}
        for name, value in list(settings.items()):
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                settings |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return settings

    def set_params(self, **settings: Any) -> Self:
        """Change settings in place."""
        # Whole inner models go first, so that their settings are not lost with the old ones.
        for key in sorted(settings, key=lambda key: "__" in key):
            name, _, inner = key.partition("__")
            if name not in _parameters_of(type(self)):
                raise ValueError(
                    f"{type(self).__name__} has no setting {name!r}; it has "
                    f"{listing(_parameters_of(type(self)))}"
                )
            if inner:
                getattr(self, name).set_params(**{inner: settings[key]})
            else:
                setattr(self, name, settings[key])
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(
            **{name: clone(getattr(self, name)) for name in _parameters_of(type(self))}
        )

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type=self._estimator_type,
            input_tags=InputTags(pairwise=self._is_pairwise()),
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if self._estimator_type == "classifier" else None,
            regressor_tags=RegressorTags() if self._estimator_type == "regressor" else None,
        )

    def _more_tags(self) -> dict[str, bool]:
        """The tags that scikit-learn reads before 1.6."""
        return {"pairwise": self._is_pairwise()}

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's metadata routing for the weights and groups that `fit` takes."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name in {"sample_weight", "groups"} & parameters_of(getattr(self, method)).keys():
                getattr(request, method).add_request(param=name, alias=True)
        return request

    def __repr__(self) -> str:
        shown = [
            f"{name}={getattr(self, name)!r}"
            for name, setting in _parameters_of(type(self)).items()
            if repr(getattr(self, name)) != repr(setting.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _reads_matrix(self) -> bool:
        return True

    def _is_pairwise(self) -> bool:
        return False

    def _complexity(self) -> tuple[float, ...] | None:
        """Sorts models of one type from simple to flexible."""
        return None

    def _unset(self) -> set[str]:
        """The settings that it leaves to the call that cross-validates it."""
        return set()

    def _check_fitted(self) -> None:
        if not any(name.endswith("_") for name in vars(self)):
            # scikit-learn's users catch its own error, which is also both of these.
            theirs = sys.modules.get("sklearn.exceptions")
            error = NotFittedError if theirs is None else theirs.NotFittedError
            raise error(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _remember(self, coding: Coding) -> None:
        self._coding = coding
        self.n_features_in_ = len(coding.columns)
        vars(self).pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in coding.columns):
            self.feature_names_in_ = np.array(coding.columns, object)

    def _required(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return y

    def _training_data(self, X: Any, y: Any, sample_weight: Any, core: _core.Resources) -> Dataset:
        """Reads the arguments of ``fit``, and remembers their columns and classes."""
        dataset = Dataset(
            X,
            vector_of(self._required(y), "y"),
            is_classification=self._estimator_type == "classifier",
            sample_weight=sample_weight,
            core=core,
        )
        if dataset.is_classification:
            self.classes_ = dataset.levels
        assert dataset.coding is not None
        self._remember(dataset.coding)
        return dataset

    def _matrix(self, X: Any, core: _core.Resources = SERIAL) -> Floats:
        self._check_fitted()
        return features_of(
            columns_of(rows_of(X)), core=core, fitted=self._coding, model=type(self).__name__
        ).matrix

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to these rows."""
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """The predicted response or class of each row."""
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of a classifier, or the R² of a regressor."""
        dataset = Dataset(
            X,
            vector_of(self._required(y), "y"),
            is_classification=self._estimator_type == "classifier",
            reads_X=False,
            sample_weight=sample_weight,
        )
        prediction = self.predict(X)
        if dataset.is_classification:
            labels = dataset.labels
            both = np.concatenate([labels.levels[labels.codes], prediction], dtype=object)
            columns = np.split(encode(both).codes.astype(np.float64), 2)
        else:
            columns = [dataset.truth, as_floats(prediction).ravel()]
        name = "accuracy" if dataset.is_classification else "r2"
        bounds = np.array([0, dataset.n_rows], np.int64)
        return evaluate_primitive(name, columns, bounds, weights=dataset.weights).item()
