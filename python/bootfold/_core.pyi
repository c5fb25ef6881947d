"""The compiled core. It is private, and takes only contiguous arrays of exactly these types."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypedDict, TypeVar

from ._data.plan import Draw, Plan, Units
from ._data.types import Array, Bounds, Codes, Flags, Floats
from ._intervals.distribution import Jackknife as Deletions
from ._validation.compiled import CoreModel
from ._validation.dataset import CoreData
from ._validation.splits.batches import Batch
from .stats._primitives import Primitive

__version__: str

#: The most threads to use, and a function to tell the fraction done.
Resources: TypeAlias = tuple[int, Callable[[float], None] | None]
#: Each column's centre and scale; the scale of a constant is zero.
Standardizations: TypeAlias = list[tuple[float, float]]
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
    out: Codes, units: Units, draw: Draw, *, first: int, seed: int, resources: Resources
) -> None: ...
def fill_labels(
    out: Codes,
    units: Units,
    labels: Codes,
    *,
    n_resamples: int,
    first: int,
    seed: int,
    resources: Resources,
) -> int | None: ...
def bags(
    units: Units, count: int, seed: int, resources: Resources
) -> list[tuple[Codes, Codes]]: ...
def deletion_groups(units: Units, wanted: int, seed: int) -> tuple[Codes, list[int]]: ...
def replacements(units: Units) -> Codes: ...
def child_seeds(seeds: Array, indices: Array) -> Array: ...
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

class Partition:
    """Rows by group, and units (rows or clusters) by stratum. An empty group has one stratum."""

    def __init__(
        self,
        n_rows: int,
        *,
        skipped: Flags | None = None,
        groups: Codes | None = None,
        n_groups: int = 1,
        strata: Codes | None = None,
        clusters: Codes | None = None,
    ) -> None: ...
    #: Group by group, and without clusters stratum by stratum; ``None`` for all the rows in order.
    rows: Codes | None
    #: For each listed row, its unit within its group.
    clusters: Codes | None
    is_clustered: bool
    #: The groups among the rows, the strata among all the units, and the groups among the strata.
    row_bounds: Bounds
    unit_bounds: Bounds
    stratum_bounds: Bounds
    #: The code of each stratum.
    strata: Codes
    #: For each group.
    n_rows: Bounds
    n_units: Bounds
    n_strata: Bounds
    smallest_stratum: Bounds
    #: A row whose cluster lies in two strata.
    torn: int | None

# Statistics. Arrays are outputs × groups, and then resamples.
class Properties:
    is_summed: bool
    is_total: bool
    is_proportion: bool
    is_product: bool
    is_quantile: bool
    range: tuple[float, float]
    scale: str
    cause: str | None
    remedy: str
    needs: str | None
    is_score: bool
    is_mean: bool
    has_positive: bool
    micro: str | None

class Jackknife:
    values: Floats
    frequencies: Floats | None
    unit_bounds: Bounds
    stratum_bounds: Bounds

class Resampled:
    estimates: Floats
    replicates: Floats
    #: The signed roots of the pairs' covariances.
    covariances: Floats
    replicate_covariances: Floats
    jackknife: Jackknife | None

class Permuted:
    observed: Floats
    values: Floats
    counts: Bounds
    is_exact: Flags

class Proportions:
    #: NaN where the values are not all 0 or 1.
    events: Floats
    trials: Floats
    effective_trials: Floats
    #: The units that have the rarer outcome.
    rarer: Floats
    are_disjoint: bool

class Sorted:
    values: Floats
    bounds: Bounds
    counts: Bounds

def properties() -> dict[str, Properties]: ...
def resample(
    primitives: Sequence[Primitive],
    plan: Plan,
    draw: Draw,
    *,
    pairs: Sequence[tuple[int, int]] = (),
    deletions: int | None = None,
    is_reweighted: bool = False,
    resources: Resources,
) -> Resampled: ...
def permute(
    primitives: Sequence[Primitive],
    plan: Plan,
    labels: Codes,
    *,
    n_samples: int,
    pairs: Sequence[tuple[int, int]] = ...,
    resources: Resources,
) -> Permuted: ...
def associate(
    primitives: Sequence[Primitive], plan: Plan, *, studentize: bool = ..., resources: Resources
) -> Permuted: ...
def evaluate(
    primitives: Sequence[Primitive],
    bounds: Bounds,
    *,
    weights: Floats | None = None,
    outside: bool = False,
    resources: Resources,
) -> Floats: ...
def proportions(
    primitives: Sequence[Primitive],
    plan: Plan,
    *,
    of_all_rows: Sequence[bool],
    resources: Resources,
) -> Proportions | None: ...
def sorted_values(
    primitive: Primitive, plan: Plan, *, most: int, resources: Resources
) -> Sorted: ...
def block_lengths(
    columns: Sequence[Floats],
    partition: Partition,
    groups: Bounds,
    *,
    is_stationary: bool,
    resources: Resources,
) -> Floats: ...
def distinct(values: Floats, most: int, resources: Resources) -> list[tuple[int, int]] | None: ...

# Summaries, with a line for each cell. NaN is left out.
class Summaries:
    mean: Floats
    standard_error: Floats
    count: Bounds

class Influence:
    acceleration: Floats
    standard_error: Floats
    degrees: Floats
    bias: Floats
    is_lumpy: Flags
    #: The sum of the influence values' fourth powers, over the square of that of their squares.
    concentration: Floats
    count: Floats

def summarize(
    values: Floats, resources: Resources = ..., origin: float = 0
) -> tuple[float, float, float]: ...
def summarize_rows(values: Floats, resources: Resources) -> Summaries: ...
def quantiles(values: Floats, levels: Floats, resources: Resources) -> Floats: ...
def midranks(
    values: Floats, centres: Floats, tolerances: Floats, resources: Resources
) -> Floats: ...
def pivots(
    replicates: Floats, errors: Floats, estimates: Floats, floors: Floats, resources: Resources
) -> Floats: ...
def influence(
    samples: Sequence[Deletions], estimates: Floats, resources: Resources
) -> Influence: ...
def influence_values(jackknife: Deletions, resources: Resources) -> Floats: ...

# Sums of data in pieces
class PartialSums:
    #: A line for each sum: of the data, and then of each replicate.
    sums: Floats
    widths: list[int]

def partial_standardizations(primitive: Primitive) -> Standardizations: ...
def partial_sums(
    primitives: Sequence[Primitive],
    standardizations: Sequence[Standardizations],
    units: Units,
    *,
    ids: Array | None,
    n_resamples: int,
    seed: int,
    resources: Resources,
) -> PartialSums: ...
def partial_restandardize(
    primitive: Primitive, old: Standardizations, new: Standardizations, sums: Floats
) -> Floats: ...
def partial_finish(
    primitive: Primitive, standardizations: Standardizations, sums: Floats
) -> Floats: ...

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

# Probability distributions, of floats or of arrays that broadcast
Real = TypeVar("Real", float, Floats)

def normal_quantile(probability: Real) -> Real: ...
def normal_cdf(z: Real) -> Real: ...
def t_quantile(probability: Real, degrees: Real | float) -> Real: ...
def t_cdf(t: Real, degrees: Real | float) -> Real: ...
def chi_squared_quantile(probability: float, degrees: float) -> float: ...
def beta_cdf(x: Real, a: Real, b: Real) -> Real: ...
def order_rank(n: Floats, q: Floats, alpha: Floats) -> Floats: ...
