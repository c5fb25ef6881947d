"""How resamples are drawn, where that is not rows or clusters with replacement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from .._data.arguments import choice, number, refusal
from .._results.intervals import SIMPLE


class Scheme:
    """The default: units with replacement."""

    #: The interval methods that are valid, besides "auto".
    _methods: ClassVar[tuple[str, ...]] = (*SIMPLE, "bca", "studentized")
    #: Which of strata and clusters it can honour.
    _designs: ClassVar[tuple[str, ...]] = ("strata", "clusters")
    _takes_functions: ClassVar[bool] = True

    def _check(self, method: str, is_function: bool, n_samples: int, **design: Any) -> None:
        name = type(self).__name__
        if method not in ("auto", *self._methods):
            raise ValueError(
                f"method={method!r} is not valid with {name}; use 'auto', "
                f"{', '.join(map(repr, self._methods))}"
            )
        for argument, value in design.items():
            if value is not None and argument not in self._designs:
                raise ValueError(f"{name} cannot honour {argument}")
        if is_function and not self._takes_functions:
            raise ValueError(f"{name} needs a built-in statistic, not a function")
        if n_samples > 1 and isinstance(self, Residuals | Wild):
            raise ValueError(f"{name} cannot resample independent samples")


UNITS = Scheme()


def scheme_from(scheme: Any) -> Scheme:
    if scheme is not None and not isinstance(scheme, Scheme):
        raise TypeError(
            refusal(
                "scheme",
                "None, Blocks(), Bayesian(), Residuals(), Wild() or Parametric(draw)",
                scheme,
            )
        )
    return UNITS if scheme is None else scheme


@dataclass(frozen=True)
class Blocks(Scheme):
    """Runs of consecutive rows, for a series in time order.

    Parameters
    ----------
    length : float or "auto"
        The mean length of a run. ``"auto"`` is Politis and White's estimate, with Patton's
        correction: the largest for the columns in use and for their centred squares.
    kind : {"stationary", "circular", "moving"}
        Runs of random length, or of a fixed length that do or do not wrap round the end.

    Examples
    --------
    >>> bf.bootstrap(np.sin(np.arange(200)), "mean", scheme=bf.Blocks(10), rng=1).block_length
    10.0
    """

    length: float | str = "auto"
    kind: str = "stationary"

    _methods, _designs = tuple(SIMPLE), ()

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "kind", choice("kind", self.kind, ("stationary", "circular", "moving"))
        )
        if isinstance(self.length, str):
            object.__setattr__(self, "length", choice("length", self.length, ("auto",)))
        elif self.kind == "stationary":
            number(
                "length", self.length, '"auto" or a number, 1 or more', lambda length: length >= 1
            )
        else:
            number(
                "length",
                self.length,
                '"auto" or a whole number, 1 or more',
                lambda length: length >= 1 and length % 1 == 0,
            )


@dataclass(frozen=True)
class Bayesian(Scheme):
    """Rubin's Bayesian bootstrap: every unit stays, with a flat Dirichlet weight.

    For built-in statistics only. The default interval is the posterior's percentile interval.

    Examples
    --------
    >>> bf.bootstrap([1, 2, 6], "mean", scheme=bf.Bayesian(), rng=1).method
    'percentile'
    """

    _methods, _takes_functions = tuple(SIMPLE), False


@dataclass(frozen=True)
class Residuals(Scheme):
    """For `stats.ols`: the predictors stay, and the residuals are resampled.

    It assumes that the noise has the same law in every row. Residuals are first divided by
    √(1 - leverage), which gives them the noise's variance, and centred.

    Examples
    --------
    >>> data = {"x": [0, 1, 2, 3], "y": [1, 3, 5, 8]}
    >>> bf.bootstrap(data, bf.stats.ols("y"), scheme=bf.Residuals(), rng=1).estimate
    array([0.8, 2.3])
    """

    _methods, _designs, _takes_functions = tuple(SIMPLE), (), False


@dataclass(frozen=True)
class Wild(Scheme):
    """For `stats.ols`: each row keeps its residual, times a random weight of mean 0 and variance 1.

    It allows the noise to differ between rows, and gives the rows of a cluster the same weight.
    Its standard errors are those known as HC2, or with clusters CR1.

    Parameters
    ----------
    weights : {"rademacher", "mammen", "webb", "normal"}
        Webb's six points suit a dozen clusters or fewer.

    Examples
    --------
    >>> data = {"x": [0, 1, 2, 3], "y": [1, 3, 5, 8]}
    >>> bf.bootstrap(data, bf.stats.ols("y"), scheme=bf.Wild(), rng=1).names
    ('(Intercept)', 'x')
    """

    weights: str = "rademacher"

    _methods, _designs, _takes_functions = tuple(SIMPLE), ("clusters",), False

    def __post_init__(self) -> None:
        object.__setattr__(
            self,
            "weights",
            choice("weights", self.weights, ("rademacher", "mammen", "webb", "normal")),
        )


@dataclass(frozen=True)
class Parametric(Scheme):
    """New data from a model that is fitted to the data.

    Parameters
    ----------
    draw : callable
        ``draw(data, generator)`` returns data of the same form.

    Examples
    --------
    >>> poisson = bf.Parametric(lambda data, rng: rng.poisson(data.mean(), len(data)))
    >>> bf.bootstrap([3, 5, 4, 4], "mean", scheme=poisson, n_resamples=999, rng=1).estimate
    4.0
    """

    draw: Callable[[Any, Any], Any]

    _methods, _designs = tuple(SIMPLE), ()

    def __post_init__(self) -> None:
        if not callable(self.draw):
            raise TypeError(refusal("draw", "a function (data, generator) -> data", self.draw))
