"""Models that hold other models: pipelines, searches, stacks and the built-in wrappers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .estimator import Estimator, settings_of


def is_pipeline(model: Any) -> bool:
    return isinstance(getattr(model, "steps", None), list)


def _models_in(setting: Any) -> Iterator[Any]:
    if isinstance(setting, dict | list | tuple):
        for item in setting.values() if isinstance(setting, dict) else setting:
            yield from _models_in(item)
    elif hasattr(setting, "fit") and not isinstance(setting, type):
        yield setting


def children(model: Any) -> list[Any]:
    """The models among the settings, a grid's included, that fitting ``model`` fits."""
    if type(model).__name__ == "FrozenEstimator":
        return []
    return list(_models_in(settings_of(model)))


def parts(model: Any) -> Iterator[Any]:
    """The model, and the models within it at any depth."""
    yield model
    for child in children(model):
        yield from parts(child)


def predictors(model: Any) -> Iterator[Any]:
    """The model, and the models within it whose predictions it returns unchanged."""
    yield model
    if is_pipeline(model):
        yield from predictors(model.steps[-1][1])
    elif isinstance(model, Estimator) or "Search" in type(model).__name__:
        for child in children(model):
            yield from predictors(child)
