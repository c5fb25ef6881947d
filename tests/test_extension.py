"""The private extension, called directly with nonsense, raises and leaves the process alive."""

from contextlib import suppress

import numpy as np
import pytest
from bootfold import _core
from bootfold._validation.compiled import CoreModel
from bootfold._validation.dataset import CoreData
from bootfold._validation.splits.batches import Batch, RowLists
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
leaves = st.lists(
    st.tuples(
        names,
        st.lists(floats, max_size=2),
        st.none() | arrays(sizes, np.uint8),
        st.lists(numbers, max_size=1),
    ),
    max_size=2,
)
designs = st.tuples(sizes, st.none() | codes, st.lists(sizes, max_size=3)) | st.just(
    (4, None, [0, 4])
)
schemes = st.tuples(
    st.sampled_from(["units", "stationary", "moving", "dirichlet", "one_of"]),
    numbers,
    st.none() | floats,
)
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
    "bootstrap": (
        st.lists(
            st.tuples(
                leaves,
                designs,
                schemes,
                sizes,
                st.lists(st.tuples(sizes, sizes), max_size=1),
                st.none() | sizes,
            ),
            max_size=2,
        ),
        sizes,
    ),
    "evaluate": (leaves, bounds, st.none() | floats, st.booleans()),
    "permute": (st.lists(leaves, max_size=2), designs, codes, sizes, sizes),
    "permuted_products": (floats, floats, designs, codes, sizes, sizes),
    "bags": (designs, sizes, sizes),
    "screen": (data, sizes),
    "gather": (arrays(sizes, np.uint8), sizes, codes, arrays(sizes, np.uint8)),
    "fill_units": (codes, designs, schemes, sizes, sizes),
    "fill_labels": (codes, designs, codes, sizes, sizes, sizes),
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


@pytest.mark.parametrize("name", ARGUMENTS)
@settings(max_examples=settings().max_examples * 2)
@given(st.data())
def test_any_arguments_give_an_answer_or_an_ordinary_exception(name, drawn):
    # A failed bounds check would come out as a RuntimeError.
    with suppress(ValueError, TypeError):
        getattr(_core, name)(*(drawn.draw(strategy) for strategy in ARGUMENTS[name]), (1, None))


def test_bad_lengths_and_rows_are_refused():
    x, rows, serial = np.zeros(4), np.array([0, 9], np.uint32), (1, None)
    calls = [
        lambda: _core.gather(x.view(np.uint8), 8, rows, np.empty(16, np.uint8), serial),
        lambda: _core.bootstrap(
            [([("mean", [x], None, [])], (5, None, [0, 5]), ("units", 0, None), 1, [], 0)],
            9,
            serial,
        ),
        lambda: _core.evaluate([("mean", [x], None, [])], np.array([0, 5]), None, False, serial),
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
