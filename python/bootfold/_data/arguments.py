"""Checks of single arguments. Each error gives the name, the value and what is allowed."""

from __future__ import annotations

import inspect
import math
import os
import reprlib
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

MAX_ROWS = 2**32 - 1
MAX_RESAMPLES = 10**9

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def refusal(name: str, allowed: str, value: object) -> str:
    shown = value.item() if isinstance(value, np.generic) else value
    return f"{name} must be {allowed}, not {reprlib.repr(shown)}"


def listing(values: Iterable[object], most: int = 12) -> str:
    shown = [repr(value) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def integer(name: str, value: Any, least: int, most: int = MAX_ROWS) -> int:
    if type(value) is int and least <= value <= most:
        return value
    if is_integer(value) and least <= value <= most:
        return int(value)
    error = ValueError if is_integer(value) else TypeError
    raise error(refusal(name, f"a whole number from {least:,} to {most:,}", value))


def resample_count(value: Any, least: int = 1, name: str = "n_resamples") -> int:
    return integer(name, value, least, MAX_RESAMPLES)


def number(name: str, value: Any, allowed: str, holds: Callable[[float], bool]) -> float:
    if type(value) is not float and not (
        isinstance(value, float | np.floating) or is_integer(value)
    ):
        raise TypeError(refusal(name, allowed, value))
    if not holds(value):
        raise ValueError(refusal(name, allowed, value))
    return float(value)


def finite(name: str, value: Any) -> float:
    return number(name, value, "a finite number", math.isfinite)


def non_negative(name: str, value: Any) -> float:
    return number(name, value, "a finite number, 0 or more", lambda x: 0 <= x < math.inf)


def fraction(name: str, value: Any) -> float:
    return number(name, value, "a number strictly between 0 and 1", lambda x: 0 < x < 1)


def share(name: str, value: Any) -> float:
    return number(name, value, "a number from 0 to 1", lambda x: 0 <= x <= 1)


def flag(name: str, value: Any) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise TypeError(refusal(name, "True or False", value))


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of ``options``, given in any letter case."""
    if isinstance(value, str) and (chosen := value.lower()) in options:
        return chosen
    error = ValueError if isinstance(value, str) else TypeError
    raise error(refusal(name, f"one of {listing(options, most=50)}", value))


def omits(nan_policy: Any) -> bool:
    return choice("nan_policy", nan_policy, ("raise", "omit")) == "omit"


def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Empty for the compiled functions that have no signature."""
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return {}


def name_of(function: object, default: str) -> str:
    name = getattr(function, "__name__", default)
    return name if name.isidentifier() else default


def warn(message: str) -> None:
    """Warns at the user's line, however deep in the package the cause was found."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
