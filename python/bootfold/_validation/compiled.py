"""Models that the core fits, applies and cross-validates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .. import _core
from .._data.resources import all_threads
from .._data.types import Array, Floats
from .dataset import Dataset
from .estimator import Estimator
from .predictions import Predictions
from .splits.batches import Batch

NO_APPROXIMATION = (
    'cv="approximate-loo" is for Logistic and Linear without groups; use cv="loo" or K-fold'
)


class CoreModel(NamedTuple):
    """A model as the core takes it."""

    #: Its name in ``src/fit/mod.rs``.
    name: str
    #: The settings of each candidate. Candidates that go together share work.
    candidates: Sequence[_core.Settings]
    #: The number of classes, or 0 for a regression.
    classes: int = 0


class Compiled(Estimator):
    """A model whose whole cross-validation runs in the core.

    A subclass gives ``_core_name``, ``_estimator_type`` and ``_settings``. The core's outputs are
    taken for the response, or for each class's probability, unless it overrides ``_predictions``.
    """

    _core_name: ClassVar[str]

    def _settings(self) -> _core.Settings:
        """The checked settings, by the names that the core reads."""
        raise NotImplementedError

    def _predictions(self, outputs: Floats) -> Predictions:
        """From one candidate's outputs, which have a column for each row of the data."""
        if self._estimator_type == "classifier":
            return Predictions(outputs.argmax(axis=0).astype(np.float64), outputs)
        return Predictions(outputs[0])

    def _is_built_in(self) -> bool:
        """False for a user's subclass, which may fit differently and so gets no shortcut."""
        return type(self).__module__.startswith("bootfold.")

    def _core_model(self, candidates: Sequence[_core.Settings], dataset: Dataset) -> CoreModel:
        classes = len(dataset.levels) if dataset.is_classification else 0
        return CoreModel(self._core_name, candidates, classes)

    def _check(self, candidates: Sequence[_core.Settings], dataset: Dataset) -> None:
        """Refuses settings or data that do not suit each other."""

    def _keep(self, fitted: dict[str, Floats]) -> None:
        """Stores the core's fit. A subclass first takes out what ``predict`` does not read."""
        self._parameters = fitted

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to these rows."""
        core = all_threads()
        candidates = [self._settings()]
        dataset = self._training_data(X, y, sample_weight, core)
        self._check(candidates, dataset)
        model = self._core_model(candidates, dataset)
        self._keep(_core.fit(model, dataset.core_data(), core))
        self._fitted_model = model
        return self

    def _outputs(self, X: Any) -> Floats:
        """The fitted model's outputs, with a column for each row of ``X``."""
        core = all_threads()
        matrix = self._matrix(X, core)
        return _core.predict(self._fitted_model, self._parameters, matrix, core)

    def predict(self, X: Any) -> Array:
        """The predicted response, or the likeliest class, of each row."""
        outputs = self._outputs(X)
        if self._estimator_type == "classifier":
            return np.asarray(self.classes_.take(outputs.argmax(axis=0)))
        return outputs.ravel()

    def _held_out(
        self,
        models: Sequence[Self],
        dataset: Dataset,
        batch: Batch,
        *,
        is_approximate: bool,
        core: _core.Resources,
    ) -> list[Predictions]:
        """The predictions of each of several models of this type for the test rows of a batch."""
        candidates = [model._settings() for model in models]
        self._check(candidates, dataset)
        model = self._core_model(candidates, dataset)
        outputs = self._held_out_outputs(
            model, dataset, batch, is_approximate=is_approximate, core=core
        )
        by_model = outputs.reshape(len(models), -1, len(batch.test))
        return [self._predictions(of_model) for of_model in by_model]

    def _held_out_outputs(
        self,
        model: CoreModel,
        dataset: Dataset,
        batch: Batch,
        *,
        is_approximate: bool,
        core: _core.Resources,
    ) -> Floats:
        """The core's outputs for the test rows. A model with a shortcut overrides this."""
        if is_approximate:
            raise ValueError(NO_APPROXIMATION)
        return _core.held_out(model, dataset.core_data(), batch, core)["outputs"]
