"""Models that make a choice from their training rows, and so make it inside each fold."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import numpy as np

from .. import _core
from .._data.arguments import integer
from .._data.features import Coding
from .._data.resources import all_threads
from .._data.table import vector_of
from .._data.types import Array, Floats, Rng
from .._validation.compiled import Compiled
from .._validation.dataset import Dataset
from .._validation.estimator import Estimator, clone, kind_of
from .._validation.fitting import fit_model, takes_weights
from .._validation.runners import check_model, is_pairwise, reads_matrix
from .._validation.splits.inner import WholeGroups
from .._validation.splits.splitting import can_be_seeded
from .._validation.tune import candidates_of, configured, tune


class _WeightedLikeInner:
    """A ``fit`` whose signature, which scikit-learn reads, has weights only if the model takes them."""

    def __init__(self, fit: Callable[..., Any]) -> None:
        self.fit = fit

    def __get__(self, wrapper: Wrapper | None, owner: type) -> Callable[..., Any]:
        method: Callable[..., Any] = self.fit.__get__(wrapper, owner)
        if wrapper is None or takes_weights(wrapper._example()):
            return method

        @wraps(method)
        def fit(*arguments: Any, **keywords: Any) -> Any:
            return method(*arguments, **keywords)

        signature = inspect.signature(method)
        X, y, _, groups = signature.parameters.values()
        parameters = [X, y, groups.replace(kind=groups.KEYWORD_ONLY)]
        vars(fit)["__signature__"] = signature.replace(parameters=parameters)
        return fit


class Wrapper(Estimator):
    """Predicts by an inner model, and has whichever methods that one has."""

    model: Any
    model_: Any

    @property
    def _estimator_type(self) -> str | None:  # type: ignore[override]
        return kind_of(self._example())

    @property
    def classes_(self) -> Array:  # type: ignore[override]
        return np.asarray(self.model_.classes_)

    def _inner_X(self, X: Any) -> Any:
        raise NotImplementedError

    def _example(self) -> Any:
        """An unfitted model like the one that will predict."""
        return self.model

    def predict(self, X: Any) -> Any:
        """The inner model's predictions."""
        X = self._inner_X(X)
        return self.model_.predict(X)

    def _forwarded(self, method: str) -> Callable[[Any], Any]:
        getattr(self.model_ if "model_" in vars(self) else self._example(), method)

        def call(X: Any) -> Any:
            X = self._inner_X(X)
            return getattr(self.model_, method)(X)

        call.__name__ = method
        return call

    @property
    def predict_proba(self) -> Callable[[Any], Any]:
        """The inner model's, if it has one."""
        return self._forwarded("predict_proba")

    @property
    def decision_function(self) -> Callable[[Any], Any]:
        """The inner model's, if it has one."""
        return self._forwarded("decision_function")


class Screened(Wrapper):
    """A model on the ``keep`` columns that are most associated with ``y``, one at a time.

    Screening before cross-validating leaks the test rows' labels. This screens inside each fold.

    Parameters
    ----------
    model
        Any model. It gets the kept columns as an array.
    keep : int
        The most columns to keep.
        They are ranked by the |z| of a univariate test with pooled variance, or by F for more
        than two classes.

    Attributes
    ----------
    model_
        The fitted inner model.

    Examples
    --------
    >>> X = {"noise": [3, 1, 4, 1, 5], "signal": [1, 2, 3, 4, 5]}
    >>> bf.models.Screened(bf.models.Linear(), keep=1).fit(X, [2, 4, 6, 8, 11]).selected_
    ['signal']
    """

    def __init__(self, model: Any, keep: int = 20) -> None:
        self.model = model
        self.keep = keep

    def _complexity(self) -> tuple[float, ...] | None:
        inner = self.model._complexity() if isinstance(self.model, Estimator) else None
        return None if inner is None else (integer("keep", self.keep, 1), *inner)

    @_WeightedLikeInner
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Screen the columns, and fit the inner model to those that are kept."""
        check_model(self.model)
        core = all_threads()
        y = vector_of(self._required(y), "y")
        has_classes = self._estimator_type == "classifier" or bool(y.at(0).unlike_numbers())
        dataset = Dataset(
            X, y, is_classification=has_classes, sample_weight=sample_weight, core=core
        )
        keep = integer("keep", self.keep, 1)
        data = dataset.core_data()
        explained = _core.screen(data, len(dataset.labels.levels) if has_classes else 0, core)
        # Rounded, so that a tie goes to the earlier column on any machine.
        self._selected = np.argsort(-explained.round(12), kind="stable")[:keep]
        self.model_ = fit_model(
            copy.deepcopy(clone(self.model)),
            data.x[:, self._selected],
            dataset.target.values(),
            weights=dataset.weights,
            groups=None if groups is None else np.asarray(groups),
        )
        assert dataset.coding is not None
        self._remember(dataset.coding)
        return self

    @property
    def selected_(self) -> list[Any]:
        """The kept columns, by name if they have names; the most associated first."""
        self._check_fitted()
        return self._coding.identify(self._selected.tolist())

    def _inner_X(self, X: Any) -> Floats:
        return self._matrix(X)[:, self._selected]


class Tuned(Wrapper):
    """A model that tunes itself whenever it is fitted. Cross-validating it is nested
    cross-validation, which estimates the error of the whole procedure.

    Parameters
    ----------
    model, grid, cv, rule, loss, score, complexity, positive
        As in `tune`. ``score`` is called ``scoring`` here, since it is also a method. Inside a
        cross-validation, the default metric and positive class are that call's.
    rng : int, optional
        Seeds the inner folds. Inside a cross-validation, the default is that call's seed.

    Attributes
    ----------
    model_
        The inner model, refitted with the chosen settings.
    params_ : dict
    result_ : TuningResult

    Examples
    --------
    >>> x = np.linspace(-1, 1, 30)
    >>> bf.models.Tuned(bf.models.Linear(), {"degree": [1, 2]}).fit(x, x**2).params_
    {'degree': 2}
    """

    def __init__(
        self,
        model: Any,
        grid: Any,
        cv: Any = 10,
        rule: str = "best",
        loss: Any = None,
        scoring: Any = None,
        complexity: Callable[[dict[str, Any]], Any] | None = None,
        positive: Any = None,
        rng: Rng = None,
    ) -> None:
        self.model = model
        self.grid = grid
        self.cv = cv
        self.rule = rule
        self.loss = loss
        self.scoring = scoring
        self.complexity = complexity
        self.positive = positive
        self.rng = rng

    def _reads_matrix(self) -> bool:
        return reads_matrix(self.model)

    def _example(self) -> Any:
        if isinstance(self.model, Compiled) or not hasattr(self.model, "fit"):
            return self.model
        # The grid may fill in a pipeline's last step, or say that X is a kernel.
        return configured(self.model, candidates_of(self.grid)[0])

    def _is_pairwise(self) -> bool:
        return is_pairwise(self._example())

    def _unset(self) -> set[str]:
        unset = {"loss", "scoring"} if self.loss is None and self.scoring is None else set()
        if self.positive is None:
            unset.add("positive")
        if self.rng is None and can_be_seeded(self.cv):
            unset.add("rng")
        return unset

    @_WeightedLikeInner
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the settings by cross-validation on these rows, and refit with them."""
        if self._reads_matrix():
            # For its error: that of `tune` would suggest a nan_policy, which `fit` does not have.
            Dataset(X, None)
        cv = self.cv
        if isinstance(cv, WholeGroups):
            groups = cv.groups
            cv = cv.cv
        self.result_ = tune(
            self.model,
            self.grid,
            X,
            self._required(y),
            rule=self.rule,
            complexity=self.complexity,
            cv=cv,
            loss=self.loss,
            score=self.scoring,
            groups=groups,
            sample_weight=sample_weight,
            training=False,
            positive=self.positive,
            rng=self.rng,
            progress=False,
        )
        self.model_ = self.result_.model
        self.params_ = self.result_.chosen
        if self._reads_matrix():
            super()._remember(self.model_._coding)
        return self

    def _remember(self, coding: Coding) -> None:
        super()._remember(coding)
        self.model_._remember(coding)

    def _inner_X(self, X: Any) -> Any:
        self._check_fitted()
        return X
