"""What the linear and the logistic model share: coefficients of polynomial terms."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._data.arguments import integer, non_negative
from .._data.resources import all_threads
from .._data.types import Floats
from .._validation.estimator import Compiled

MAX_DEGREE = 50


class Polynomial(Compiled):
    degree: int
    ridge: float

    def _candidate(self) -> _core.Candidate:
        return (
            "degree",
            integer("degree", self.degree, 0, MAX_DEGREE),
            non_negative("ridge", self.ridge),
        )

    def _complexity(self) -> tuple[float, ...]:
        _, size, ridge = self._candidate()
        return size, -ridge

    def _keep(self, polynomial: _core.Polynomial) -> Floats:
        """Returns the raw coefficients. Predictions use the centred ones, which keep their digits."""
        kind, size, _ = self._candidate()
        self._degree = max(size, 1) if kind == "degree" else 1
        self._frames, self._coefficients, raw = polynomial
        return raw

    def _linear_predictor(self, X: Any) -> Floats:
        core = all_threads()
        return _core.predict(
            self._matrix(X, core), self._degree, self._frames, self._coefficients, core
        )
