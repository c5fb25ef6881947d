"""The compiled core. It is private, and takes only contiguous arrays of exactly these types."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ._input.types import Array, Bounds, Codes, Flags, Floats

__version__: str

#: The most threads to use, and a function to tell the fraction done.
Resources: TypeAlias = tuple[int, Callable[[float], None] | None]
#: A built-in statistic's name, columns, mask and options.
Leaf: TypeAlias = tuple[str, Sequence[Floats], Array | None, Sequence[float]]
#: X, y and the weights.
Data: TypeAlias = tuple[Floats, Floats, Floats | None]
#: The test rows with their bounds, and the training rows unless they are the rest.
Batch: TypeAlias = tuple[tuple[Codes, Bounds], tuple[Codes, Bounds] | None]
#: The kind of subset of the terms, its size, and the ridge.
Candidate: TypeAlias = tuple[str, int, float]
#: The centres and scales of a basis, the coefficients in it, and the raw coefficients.
Polynomial: TypeAlias = tuple[Floats, Floats, Floats]

def cores() -> int: ...
def simd_level() -> str: ...
def first_non_finite(values: Floats, resources: Resources) -> int | None: ...

# Draws
def child_seed(seed: int, index: int) -> int: ...
def fill_indices(out: Array, n: int, first: int, seed: int, resources: Resources) -> None: ...
def gather(source: Array, width: int, rows: Codes, out: Array, resources: Resources) -> None: ...
def fold_labels(
    out: Array,
    count: int,
    strata: Codes | None,
    groups: Codes | None,
    seed: int | None,
    resources: Resources,
) -> None: ...
def hold_out(strata: Codes, size: int, seed: int) -> Flags: ...
def complement(test: Codes, out: Array, resources: Resources) -> None: ...
def factorize(keys: Array) -> tuple[Codes, Codes]: ...
def group_positions(codes: Codes, levels: int) -> tuple[Codes, Bounds]: ...

# Statistics
def bootstrap(
    leaves: Sequence[Leaf],
    rows: int,
    resamples: int,
    jackknife: bool,
    seed: int,
    resources: Resources,
) -> tuple[Floats, Floats, Floats]: ...
def evaluate(
    leaves: Sequence[Leaf],
    bounds: Bounds,
    weights: Floats | None,
    outside: bool,
    resources: Resources,
) -> list[Floats]: ...
def summarize(values: Floats) -> tuple[float, float, float]: ...

# Models
def leverage(data: Data, intercept: bool, candidate: Candidate, resources: Resources) -> Floats: ...
def loo_residuals(
    data: Data, intercept: bool, candidates: Sequence[Candidate], resources: Resources
) -> Floats: ...
def linear_fit(
    data: Data, intercept: bool, candidate: Candidate, resources: Resources
) -> tuple[Polynomial, list[int], int, list[float]]: ...
def logistic_fit(
    data: Data, classes: int, candidate: Candidate, with_errors: bool, resources: Resources
) -> tuple[Polynomial, bool, int, list[float]]: ...
def logistic_held_out(
    data: Data,
    classes: int,
    batch: Batch | None,
    candidates: Sequence[Candidate],
    resources: Resources,
) -> tuple[Floats, bool]: ...
def neighbours_predict(
    data: Data, classes: int, x: Floats | None, ks: Sequence[int], resources: Resources
) -> Floats: ...
def neighbours_held_out(
    data: Data, classes: int, batch: Batch, ks: Sequence[int], resources: Resources
) -> Floats: ...
def linear_held_out(
    data: Data, batch: Batch, candidates: Sequence[Candidate], resources: Resources
) -> Floats: ...
def predict(
    x: Floats, degree: int, frames: Floats, coefficients: Floats, resources: Resources
) -> Floats: ...

# Probability laws
def normal_quantile(probability: float) -> float: ...
def t_quantile(probability: float, degrees: float) -> float: ...
def chi_squared_quantile(probability: float, degrees: float) -> float: ...
def beta_cdf(x: float, a: float, b: float) -> float: ...
