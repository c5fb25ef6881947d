"""The private extension, called directly with nonsense, raises and leaves the process alive."""

from contextlib import suppress

import numpy as np
import pytest
from bootfold import _core
from bootfold._data.plan import Draw, Plan, Units
from bootfold._validation.compiled import CoreModel
from bootfold._validation.dataset import CoreData
from bootfold._validation.splits.batches import Batch, RowLists
from bootfold.stats._primitives import Condition, Primitive
from hypothesis import given, settings
from hypothesis import strategies as st

sizes = st.integers(0, 6)
numbers = st.sampled_from([0.0, 1.0, -1.0, 2.0, 0.5, 1e308, np.nan, np.inf])


def arrays(elements, dtype):
    return st.lists(elements, min_size=0, max_size=6).map(
        lambda values: np.array(values, dtype)
    ) | st.lists(elements, min_size=4, max_size=4).map(lambda values: np.array(values, dtype))


floats, codes, bounds = (
    arrays(numbers, float),
    arrays(sizes, np.uint32),
    arrays(st.integers(-1, 5), np.int64) | st.just(np.array([0, 2, 4])),
)
names = st.sampled_from(
    ["mean", "corr", "quantile", "trimmed_mean", "auc", "spearman", "ols", "logistic", "f1", "none"]
)
conditions = st.lists(st.builds(Condition, codes, st.tuples(sizes), st.none()), max_size=1)
primitive = st.builds(
    Primitive,
    names,
    st.lists(floats, max_size=2).map(tuple),
    st.lists(numbers, max_size=1).map(tuple),
    conditions.map(tuple),
    st.none() | arrays(st.booleans(), bool),
)
primitives = st.lists(primitive, max_size=2)
units = st.builds(Units, sizes, st.none() | codes, st.lists(sizes, max_size=3)) | st.just(
    Units(4, None, [0, 4])
)
draws = st.builds(
    Draw,
    st.sampled_from(["units", "stationary", "moving", "dirichlet", "one_of"]),
    st.none() | floats,
    st.none() | floats,
)
halves = np.array([0, 1, 0, 1], np.uint32)
partitions = st.sampled_from(
    [
        _core.Partition(4),
        _core.Partition(4, groups=halves, n_groups=3),
        _core.Partition(4, strata=halves),
        _core.Partition(4, clusters=halves),
    ]
)
plans = st.tuples(
    partitions,
    bounds | st.just(np.array([0])),
    arrays(sizes, np.uint64) | st.just(np.ones(1, np.uint64)),
    sizes,
    st.none() | bounds,
).map(lambda fields: Plan(*fields))
matrices = floats.map(lambda values: values[:, None])
data = st.builds(CoreData, matrices, floats, st.none() | floats)
batches = st.builds(
    Batch, sizes, codes, bounds, st.none() | st.builds(RowLists, codes, bounds), st.just([])
)
candidates = st.lists(
    st.fixed_dictionaries(
        {"degree": sizes, "size": sizes, "k": sizes, "ridge": numbers},
        optional=dict.fromkeys(["is_backward", "intercept", "with_errors"], st.booleans()),
    ),
    max_size=2,
)
models = st.builds(
    CoreModel, st.sampled_from(["linear", "logistic", "neighbours"]), candidates, sizes
)
parameters = st.fixed_dictionaries(
    dict.fromkeys(["x", "y", "standardizations", "coefficients"], matrices)
)
ARGUMENTS = {
    "resample": (primitives, plans, draws),
    "evaluate": (primitives, bounds),
    "permute": (primitives, plans, codes),
    "associate": (primitives, plans),
    "proportions": (primitives, plans),
    "sorted_values": (primitive, plans),
    "bags": (units, sizes, sizes),
    "screen": (data, sizes),
    "gather": (arrays(sizes, np.uint8), sizes, codes, arrays(sizes, np.uint8)),
    "fill_units": (codes, units, draws),
    "fill_labels": (codes, units, codes),
    "fold_rows": (
        st.tuples(sizes, sizes, st.none() | codes, st.none() | codes, st.none() | sizes),
    ),
    "hold_out": (st.tuples(sizes, sizes), st.none() | codes, sizes),
    "sides": (codes, st.lists(sizes, max_size=3), sizes),
    "group_positions": (codes, sizes),
    "factorize_records": (arrays(sizes, np.uint8), sizes),
    "distinct": (floats, sizes),
    "loo_residuals": (data, candidates),
    "fit": (models, data),
    "predict": (models, parameters, matrices),
    "held_out": (models, data, st.none() | batches),
}
KEYWORDS = {
    "resample": {
        "pairs": st.lists(st.tuples(sizes, sizes), max_size=1),
        "deletions": st.none() | sizes,
        "is_reweighted": st.booleans(),
    },
    "evaluate": {"weights": st.none() | floats, "outside": st.booleans()},
    "permute": {"n_samples": sizes},
    "proportions": {"of_all_rows": st.lists(st.booleans(), max_size=2)},
    "sorted_values": {"most": sizes},
    "fill_units": {"first": sizes, "seed": sizes},
    "fill_labels": {"n_resamples": sizes, "first": sizes, "seed": sizes},
}


@pytest.mark.parametrize("name", ARGUMENTS)
@settings(max_examples=settings().max_examples * 2)
@given(st.data())
def test_any_arguments_give_an_answer_or_an_ordinary_exception(name, drawn):
    # A failed bounds check would come out as a RuntimeError.
    arguments = drawn.draw(st.tuples(*ARGUMENTS[name]))
    keywords = drawn.draw(st.fixed_dictionaries(KEYWORDS.get(name, {})))
    with suppress(ValueError):
        getattr(_core, name)(*arguments, **keywords, resources=(1, None))


def test_bad_lengths_and_rows_are_refused():
    x, rows, serial = np.zeros(4), np.array([0, 9], np.uint32), (1, None)
    mean = [Primitive("mean", (x,))]
    five_rows = Plan(_core.Partition(5), np.array([0]), np.ones(1, np.uint64), 9)
    calls = [
        lambda: _core.gather(x.view(np.uint8), 8, rows, np.empty(16, np.uint8), serial),
        lambda: _core.resample(mean, five_rows, Draw("units"), resources=serial),
        lambda: _core.evaluate(mean, np.array([0, 5]), resources=serial),
        lambda: _core.held_out(
            CoreModel("linear", [{"degree": 1}]),
            CoreData(x[:, None], x),
            Batch(4, rows, np.array([0, 2]), None, [0]),
            serial,
        ),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"out of range|needs columns of 5 rows"):
            call()
