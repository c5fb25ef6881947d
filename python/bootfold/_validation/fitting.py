"""One fit of any model, with weights that reach all its parts and inner folds that leak nothing."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from inspect import ismethod
from typing import Any

import numpy as np

from .._data.arguments import is_integer, name_of, parameters_of, refusal
from .._data.types import Array, Floats
from .composites import children, is_pipeline, parts
from .estimator import Estimator, kind_of, settings_of
from .splits.inner import InnerFolds, WholeCopies, WholeGroups
from .splits.splitter import Splitter

A_MODEL = "an object with fit and predict, or a function (X_train, y_train, X_test)"


class FunctionModel:
    """A function with the training rows that it is to be called with."""

    #: A function that may be called again gets copies of the rows, in case it changes them.
    is_used_once = False

    def __init__(
        self, function: Callable[..., Any], X: Any, y: Any, arguments: dict[str, Any]
    ) -> None:
        self.function = function
        self.X = X
        self.y = y
        self.arguments = arguments

    def predict(self, X: Any) -> Any:
        given = self.X, self.y, self.arguments
        X_train, y_train, arguments = given if self.is_used_once else copy.deepcopy(given)
        return self.function(X_train, y_train, X, **arguments)


def _names_weights(model: Any) -> bool:
    return "sample_weight" in parameters_of(getattr(model, "fit", model))


def takes_weights(model: Any) -> bool:
    """Whether weights can reach the step that predicts."""
    if is_pipeline(model):
        return takes_weights(model.steps[-1][1])
    if not hasattr(model, "fit"):
        return _names_weights(model)
    fit = model.fit
    return _method_takes_weights(fit.__func__) if ismethod(fit) else _fit_takes_weights(fit)


def _fit_takes_weights(fit: Callable[..., Any]) -> bool:
    parameters = parameters_of(fit).values()
    return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)


# Reading a signature takes as long as a small fit.
_method_takes_weights = lru_cache(_fit_takes_weights)


def no_weights(model: Any) -> ValueError:
    while is_pipeline(model):
        model = model.steps[-1][1]
    return ValueError(
        f"{name_of(model, type(model).__name__)} takes no sample_weight, so the weights cannot "
        "reach the fit"
    )


def _weight_keywords(model: Any, predicts: bool = True) -> list[str] | None:
    """The keywords of ``fit`` that weight every part; ``None`` if only metadata routing can."""
    if is_pipeline(model):
        keywords = []
        for name, step in model.steps:
            inner = _weight_keywords(step, predicts and name == model.steps[-1][0])
            if inner is None:
                return None
            keywords += [f"{name}__{keyword}" for keyword in inner]
        return keywords
    within = [] if isinstance(model, Estimator) else list(parts(model))[1:]
    if predicts or _names_weights(model):
        # Bagging draws its rows by their weights.
        hands_on = hasattr(model, "get_metadata_routing") and not hasattr(model, "max_samples")
        is_routed = hands_on and any(map(is_pipeline, within))
        return None if is_routed else ["sample_weight"]
    return None if any(map(_names_weights, within)) else []


def _request_weights(model: Any) -> None:
    """Has metadata routing hand weights to each part that takes them."""
    from sklearn.metrics import get_scorer

    for part in parts(model):
        if hasattr(part, "predict") and not takes_weights(part):
            raise no_weights(part)
        if _names_weights(part) and not hasattr(part, "get_metadata_routing"):
            raise ValueError(
                f"the weights cannot reach {type(part).__name__} inside {type(model).__name__}, "
                "since it has no metadata routing; pass a function that fits the steps itself"
            )
        for method in ("fit", "score"):
            setter = getattr(part, f"set_{method}_request", None)
            if setter is not None and "sample_weight" in parameters_of(setter):
                setter(sample_weight=True)
        settings = settings_of(part)
        if {"cv", "estimator", "scoring"} <= settings.keys():
            default = "accuracy" if kind_of(part.estimator) == "classifier" else "r2"
            # A search falls back on its model's own score, whose request is set above.
            scoring = part.scoring or (None if "refit" in settings else default)
            if isinstance(scoring, str):
                part.scoring = get_scorer(scoring).set_score_request(sample_weight=True)


def _routes_metadata() -> bool:
    sklearn = sys.modules.get("sklearn")
    return sklearn is not None and bool(sklearn.get_config().get("enable_metadata_routing"))


def _with_inner_folds(model: Any, gets_all_rows: bool = True) -> Iterator[tuple[Any, bool]]:
    """Each part that has a ``cv``, and whether it is fitted to the same rows as the whole."""
    settings = settings_of(model)
    if "cv" in settings and not (isinstance(settings["cv"], str) and settings["cv"] == "prefit"):
        yield model, gets_all_rows
        if isinstance(model, Estimator):
            # It will come back here with each of its candidates.
            return
    gets_all_rows &= not {"cv", "max_samples", "min_samples"} & settings.keys()
    for child in children(model):
        yield from _with_inner_folds(child, gets_all_rows)
        gets_all_rows &= not hasattr(child, "fit_resample")


def _folds_for_groups(model: Any, groups: Array) -> list[tuple[Any, InnerFolds | None]]:
    """Each part with the ``cv`` to fit it with; ``None`` if only routing can bring it its groups."""
    stand_ins: list[tuple[Any, InnerFolds | None]] = []
    for part, gets_all_rows in _with_inner_folds(model):
        cv = part.cv
        keeps_groups = isinstance(cv, Splitter) or "Group" in type(cv).__name__
        if not (keeps_groups or isinstance(part, Estimator)):
            raise ValueError(
                f"the folds inside {type(part).__name__} (cv={cv!r}) would split groups; give it "
                "cv=bf.KFold(), or use bf.models.Tuned"
            )
        if not gets_all_rows and any(hasattr(other, "final_estimator") for other in parts(model)):
            raise ValueError(
                f"a stack cannot pass groups on to the folds inside {type(part).__name__}; fix "
                "that model's settings, and tune them around the stack with bf.models.Tuned"
            )
        stand_ins.append((part, WholeGroups(cv, groups) if gets_all_rows else None))
    return stand_ins


def _folds_for_copies(model: Any, y: Any, origins: Array) -> list[tuple[Any, InnerFolds | None]]:
    """Each part with the ``cv`` to fit it with. Splits that are listed row by row stay as they are."""
    inner = list(_with_inner_folds(model))
    if not inner or len(np.unique(origins)) == len(origins):
        return []
    stand_ins: list[tuple[Any, InnerFolds | None]] = []
    for part, gets_all_rows in inner:
        cv = part.cv
        is_built_in = isinstance(part, Estimator)
        if (
            (cv is None or is_integer(cv))
            and not is_built_in
            and hasattr(part, "get_metadata_routing")
        ):
            from sklearn.model_selection import check_cv

            kind = kind_of(part) or kind_of(getattr(part, "estimator", None))
            cv = check_cv(cv, y, classifier=kind == "classifier")
        if hasattr(cv, "split") or (is_built_in and is_integer(cv)):
            stand_ins.append((part, WholeCopies(cv, origins if gets_all_rows else None)))
    return stand_ins


def fit_model(
    model: Any,
    X: Any,
    y: Any,
    *,
    weights: Floats | None = None,
    groups: Array | None = None,
    origins: Array | None = None,
) -> Any:
    """Fits ``model`` itself, which must be the caller's own copy.

    ``origins`` has the row of the data that each row was drawn from, if some may be copies.
    """
    if weights is not None and not takes_weights(model):
        raise no_weights(model)
    if not hasattr(model, "fit"):
        return FunctionModel(model, X, y, {} if weights is None else {"sample_weight": weights})

    arguments: dict[str, Any] = {}
    stand_ins = []
    if groups is None:
        stand_ins = [] if origins is None else _folds_for_copies(model, y, origins)
    elif not isinstance(model, Estimator):
        stand_ins = _folds_for_groups(model, groups)
    elif "groups" in parameters_of(model.fit):
        arguments["groups"] = groups

    must_route = any(cv is None for _, cv in stand_ins)
    if must_route:
        arguments["groups"] = groups
    if weights is not None:
        keywords = _weight_keywords(model)
        must_route |= keywords is None
        if keywords is None or must_route or _routes_metadata():
            keywords = ["sample_weight"]
        arguments |= dict.fromkeys(keywords, weights)

    with ExitStack() as stack:
        for part, cv in stand_ins:
            if cv is not None:
                stack.callback(setattr, part, "cv", part.cv)
                part.cv = cv
        # A user who has turned routing on has also said where the weights go.
        if must_route and not _routes_metadata():
            from sklearn import config_context

            stack.enter_context(config_context(enable_metadata_routing=True))
            if weights is not None:
                _request_weights(model)
        model.fit(X, y, **arguments)
    if not hasattr(model, "predict"):
        raise TypeError(refusal("model", A_MODEL, model))
    return model
