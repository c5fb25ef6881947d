"""What the linear and the logistic model share: a degree and a ridge penalty."""

from __future__ import annotations

from .. import _core
from .._data.arguments import integer, non_negative
from .._data.types import Floats
from .._validation.compiled import Compiled

MAX_DEGREE = 50


def parameters_in(fitted: dict[str, Floats]) -> dict[str, Floats]:
    """What predictions need of a fit: the coefficients of centred terms, which keep their digits."""
    return {name: fitted[name] for name in ("standardizations", "coefficients")}


class Polynomial(Compiled):
    degree: int
    ridge: float

    def _settings(self) -> _core.Settings:
        return {
            "degree": integer("degree", self.degree, 0, MAX_DEGREE),
            "ridge": non_negative("ridge", self.ridge),
        }

    def _complexity(self) -> tuple[float, ...]:
        settings = self._settings()
        return settings["degree"], -settings["ridge"]
