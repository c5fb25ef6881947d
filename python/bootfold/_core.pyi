"""The compiled core. It is private, and takes only contiguous arrays of exactly these types."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypedDict

from ._data.types import Array, Bounds, Codes, Floats
from ._validation.compiled import CoreModel
from ._validation.dataset import CoreData
from ._validation.splits.batches import Batch

__version__: str

#: The most threads to use, and a function to tell the fraction done.
Resources: TypeAlias = tuple[int, Callable[[float], None] | None]
#: A built-in statistic's name, columns, mask and options.
Leaf: TypeAlias = tuple[str, Sequence[Floats], Array | None, Sequence[float]]
#: The number of rows, each row's cluster, and the bounds of the strata.
Design: TypeAlias = tuple[int, Codes | None, Sequence[int]]
#: A name, a block length, and values to draw from.
Scheme: TypeAlias = tuple[str, float, Floats | None]
#: The last three are the seed, the pairs of leaves to studentize, and the jackknife's deletions:
#: none, 0 for every unit, or a number of groups.
Request: TypeAlias = tuple[
    Sequence[Leaf], Design, Scheme, int, Sequence[tuple[int, int]], int | None
]
#: The estimate, the replicates, and the jackknife's values, frequencies and strata.
Outcome: TypeAlias = tuple[Floats, Floats, tuple[Floats, list[float] | None, list[int]] | None]
#: Each column's centre and scale; the scale of a constant is zero.
Frames: TypeAlias = list[tuple[float, float]]
#: The numbers of rows and of folds, the strata, the groups and the seed.
Folding: TypeAlias = tuple[int, int, Codes | None, Codes | None, int | None]
#: One candidate's settings, by name.
Settings: TypeAlias = dict[str, float]

def cores() -> int: ...
def simd_level() -> str: ...
def first_non_finite(values: Floats, resources: Resources) -> int | None: ...
def are_self_equal(objects: list[Any]) -> Array: ...

# Draws
def child_seed(seed: int, index: int) -> int: ...
def fill_indices(out: Array, n: int, first: int, seed: int, resources: Resources) -> None: ...
def gather(source: Array, width: int, rows: Codes, out: Array, resources: Resources) -> None: ...
def fold_labels(folding: Folding, resources: Resources) -> Array: ...
def fold_rows(folding: Folding, resources: Resources) -> tuple[Codes, Bounds]: ...
def fill_units(
    out: Codes, design: Design, scheme: Scheme, first: int, seed: int, resources: Resources
) -> None: ...
def fill_labels(
    out: Codes,
    design: Design,
    labels: Codes,
    resamples: int,
    first: int,
    seed: int,
    resources: Resources,
) -> int | None: ...
def bags(
    design: Design, count: int, seed: int, resources: Resources
) -> list[tuple[Codes, Codes]]: ...
def deletion_groups(design: Design, wanted: int, seed: int) -> tuple[Codes, list[int]]: ...
def hold_out(
    sizes: tuple[int, int], strata: Codes | None, seed: int, resources: Resources
) -> Codes: ...
def sides(
    tests: Codes, bounds: Sequence[int], rows: int, resources: Resources
) -> list[tuple[Array, Array]]: ...
def factorize(keys: Array) -> tuple[Codes, Codes]: ...
def factorize_close(keys: Array) -> tuple[Codes, Codes] | None: ...
def factorize_records(bytes: Array, width: int, resources: Resources) -> tuple[Codes, Codes]: ...
def factorize_strings(objects: Array) -> tuple[Codes, Codes] | None: ...
def factorize_arrow(column: Any, resources: Resources) -> tuple[Codes, list[str]]: ...
def seeds_of_strings(strings: list[Any]) -> Array: ...
def group_positions(
    codes: Codes, levels: int, resources: Resources = ...
) -> tuple[Codes, Bounds]: ...

# Statistics
def bootstrap(
    requests: Sequence[Request], resamples: int, resources: Resources
) -> list[Outcome]: ...
def permuted_products(
    x: Floats,
    y: Floats,
    design: Design,
    labels: Codes,
    resamples: int,
    seed: int,
    resources: Resources,
) -> Floats: ...
def permute(
    samples: Sequence[Sequence[Leaf]],
    design: Design,
    labels: Codes,
    resamples: int,
    seed: int,
    resources: Resources,
) -> tuple[list[Floats], int | None]: ...
def distinct(values: Floats, most: int, resources: Resources) -> list[tuple[int, int]] | None: ...
def evaluate(
    leaves: Sequence[Leaf],
    bounds: Bounds,
    weights: Floats | None,
    outside: bool,
    resources: Resources,
) -> list[Floats]: ...
def summarize(
    values: Floats, resources: Resources = ..., origin: float = 0
) -> tuple[float, float, float]: ...

# Sums of data in pieces
def partial_standardizations(leaf: Leaf) -> Frames: ...
def partial_sums(
    leaves: Sequence[Leaf],
    frames: Sequence[Frames],
    design: Design,
    ids: Array | None,
    resamples: int,
    seed: int,
    resources: Resources,
) -> tuple[list[float], Floats, list[int]]: ...
def partial_restandardize(leaf: Leaf, old: Frames, new: Frames, sums: Floats) -> Floats: ...
def partial_finish(leaf: Leaf, frames: Frames, sums: Floats) -> Floats: ...

# Models
class HeldOut(TypedDict):
    #: Each candidate's outputs in turn, for the test rows of all the splits.
    outputs: Floats
    #: Whether some fit has no finite optimum, because a plane separates its classes.
    is_separated: bool

def fit(model: CoreModel, data: CoreData, resources: Resources) -> dict[str, Floats]: ...
def predict(
    model: CoreModel, parameters: dict[str, Floats], x: Floats, resources: Resources
) -> Floats: ...
def held_out(
    model: CoreModel, data: CoreData, batch: Batch | None, resources: Resources
) -> HeldOut: ...
def screen(data: CoreData, classes: int, resources: Resources) -> Floats: ...
def leverage(data: CoreData, settings: Settings, resources: Resources) -> Floats: ...
def loo_residuals(
    data: CoreData, candidates: Sequence[Settings], resources: Resources
) -> Floats: ...
def linear_influence(
    data: tuple[Floats, Floats, Floats | None], is_rescaled: bool, resources: Resources
) -> tuple[list[float], Floats, Floats]: ...

# Probability laws
def normal_quantile(probability: float) -> float: ...
def t_quantile(probability: float, degrees: float) -> float: ...
def chi_squared_quantile(probability: float, degrees: float) -> float: ...
def beta_cdf(x: float, a: float, b: float) -> float: ...
