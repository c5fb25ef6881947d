"""What a Python function returns, checked against its first answer and laid out as numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.arguments import listing, name_of
from .._data.types import Floats


class Answers:
    def __init__(self, function: object, first: Any) -> None:
        self.name = name_of(function, "statistic")
        self._keys = list(first.keys()) if hasattr(first, "keys") else None
        values = self._numbers(self._by_key(first))
        if values.ndim > 1 or values.size == 0:
            raise ValueError(
                f"{self.name} must return a number, a vector or a dict of numbers, not shape "
                f"{values.shape}"
            )
        self._shape = values.shape
        #: ``None`` if it returns one number.
        self.labels = tuple(map(str, self._keys or range(values.size))) if values.ndim else None

    def _numbers(self, answers: Any) -> Floats:
        try:
            array = np.array(answers)
        except ValueError as error:
            raise ValueError(f"{self.name} returned answers of different lengths") from error
        if array.dtype.kind not in "biuf":
            for value in array.flat:
                is_real = not isinstance(value, complex | np.flexible | np.datetime64)
                if not (is_real and hasattr(value, "__float__")):
                    raise TypeError(
                        f"{self.name} must return real numbers, not {type(value).__name__}"
                    )
        return array.astype(np.float64, copy=False)

    def _by_key(self, answer: Any) -> Any:
        """Labelled answers are matched by label, since their order may follow the resample."""
        if self._keys is None:
            return answer
        if not hasattr(answer, "keys") or not set(answer.keys()) <= set(self._keys):
            later = listing(list(map(str, answer.keys()))) if hasattr(answer, "keys") else "none"
            raise ValueError(
                f"{self.name} returned the keys {listing(self.labels or ())} at first, but then {later}"
            )
        return [answer.get(key, np.nan) for key in self._keys]

    def _checked(self, answers: Any, shape: tuple[int, ...]) -> Floats:
        values = self._numbers(answers)
        if values.shape != shape:
            raise ValueError(
                f"{self.name} returned shape {values.shape} for a batch of resamples, where "
                f"{shape} was expected"
            )
        return values

    def of_each(self, answers: list[Any]) -> Floats:
        """From one answer for each resample."""
        if self._keys is not None:
            answers = [self._by_key(answer) for answer in answers]
        return self._checked(answers, (len(answers), *self._shape)).reshape(len(answers), -1).T

    def of_batch(self, answer: Any, count: int) -> Floats:
        """From one answer whose last axis runs over the resamples."""
        return self._checked(self._by_key(answer), (*self._shape, count)).reshape(-1, count)
