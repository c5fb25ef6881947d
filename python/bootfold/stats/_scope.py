"""The data that a built-in statistic can see, and the primitives that it makes of them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from .. import _core
from .._data.columns import Column, Omit, as_floats, either
from .._data.table import Table
from .._data.types import Flags, Floats, Key
from ._primitives import Condition, Primitive
from ._terms import Term

T = TypeVar("T")

#: With fewer columns, reading them one by one costs less than reading them together might.
_WIDE = 16


class Scope:
    """One table, or independent samples, perhaps restricted by ``where``."""

    conditions: tuple[Condition, ...] = ()

    def __init__(
        self,
        samples: Sequence[Table],
        omit: Omit,
        core: _core.Resources,
        reserved: Sequence[Column] = (),
        is_partial: bool = False,
    ) -> None:
        self.samples = samples
        self.omit = omit
        self.core = core
        #: Whether the rows are only a part of the data, which may lack levels and classes.
        self.is_partial = is_partial
        #: What a reader of the result should be told.
        self.notes: list[str] = []
        #: The columns that the statistics read, for values or for conditions.
        self.read: dict[Column, None] = {}
        #: The columns of the design and of the conditions, which are not values by default.
        self._reserved = reserved
        self._made: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What is derived is made once, so that equal primitives are seen to be equal."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def where(self, key: Key, values: tuple[Any, ...]) -> Scope:
        if len(self.samples) > 1:
            raise ValueError(
                "where cannot filter independent samples; filter them first, or pass one table"
            )
        column = self.column(key)

        def restricted() -> Scope:
            inner = copy.copy(self)
            inner._reserved = [*self._reserved, column]
            inner._restrict(column, values)
            return inner

        self.read[column] = None
        return self.once((id(self), column, values), restricted)

    def _restrict(self, column: Column, values: tuple[Any, ...]) -> None:
        missing = column.unusable_labels(self.omit)
        labels = column.labels()
        present = [
            value for value in values if not self.is_partial or labels.find(value) is not None
        ]
        levels = tuple(labels.position(value, column.title) for value in present)
        self.conditions = (*self.conditions, Condition(labels.codes, levels, missing))

    def column(self, key: Key) -> Column:
        """Among independent samples, a position picks the sample."""
        if len(self.samples) == 1:
            return self.samples[0].column(key)
        columns = self.once("columns", self.unnamed)
        if isinstance(key, str) or not -len(columns) <= key < len(columns):
            raise ValueError(
                f"independent samples are picked by position, from 0 to {len(columns) - 1}, not by "
                f"{key!r}"
            )
        return columns[key]

    def unnamed(self) -> list[Column]:
        """The columns for a statistic that names none: all but those that describe the design."""
        if len(self.samples) > 1:
            for index, table in enumerate(self.samples):
                if table.is_vector:
                    table.at(0).name = index
        return [
            column
            for table in self.samples
            for column in table.columns()
            if column not in self._reserved
        ]

    def matrix(self) -> Floats | None:
        """A line for each of the unnamed columns, if those are many and all finite numbers."""
        table = self.samples[0]
        if len(table.names) < _WIDE or len(self.samples) > 1 or self.is_partial:
            return None
        if any(
            column.name in table.names and column is table.column(column.name)
            for column in self._reserved
        ):
            return None

        def read() -> Floats | None:
            array = table.numeric_array()
            if array is None or array.ndim != 2:
                return None
            floats = as_floats(array)
            self.read[Column("", table.owner, array[:, 0])] = None
            return floats.T if _core.first_non_finite(floats, self.core) is None else None

        return self.once("matrix", read)

    def lacks_columns(self) -> str:
        """What to do about too few columns, if not to name them."""
        return ""

    def numbers(self, columns: Sequence[Column]) -> tuple[tuple[Floats, ...], Flags | None]:
        """The columns as numbers, and the rows to omit."""
        incomplete = None
        for column in columns:
            incomplete = either(incomplete, column.unusable_numbers(self.omit, self.core))
        return tuple([column.numbers() for column in columns]), incomplete

    def _sample_of(self, name: str, columns: Sequence[Column]) -> int:
        if len(self.samples) == 1:
            return 0
        owners = self.once(
            "owners",
            lambda: {
                column: index
                for index, table in enumerate(self.samples)
                for column in table.columns()
            },
        )
        samples = {owners[column] for column in columns}
        if len(samples) != 1:
            raise ValueError(
                f"{name} needs rows that belong together, but the samples are independent"
            )
        return samples.pop()

    def add(self, primitive: Primitive, sources: Sequence[Column]) -> Primitive:
        """Restricts a new primitive that reads ``sources``. One that is asked for twice is shared."""
        self.read.update(dict.fromkeys(sources))
        primitive.sample = self._sample_of(primitive.name, sources)
        primitive.conditions = self.conditions
        if self.omit:
            unlabelled = (condition.missing for condition in self.conditions)
            skipped = either(primitive.skipped, *unlabelled)
            primitive.skipped = self.once(("skipped", *sources, *self._reserved), lambda: skipped)
        if self.is_partial:
            # Primitives that happen to be equal in one part need not be in the next.
            return primitive
        key = (
            primitive.name,
            primitive.options,
            primitive.sample,
            *map(id, primitive.columns),
            *[(id(condition.labels), condition.levels) for condition in self.conditions],
            id(primitive.skipped),
        )
        shared: Primitive = self._made.setdefault(key, primitive)
        return shared

    def omitting_jointly(self, term: Term) -> Term:
        """The parts of one number must all skip the same rows, or a ratio would have rows below
        the line that it lacks above.
        """
        primitives = term.primitives
        if not self.omit or len(self.samples) > 1 or len(primitives) == 1:
            return term
        omitted = either(*(each.omitted_rows() for each in primitives if not each.is_count))
        joint = {each: copy.copy(each) for each in primitives}
        for primitive in joint.values():
            primitive.skipped = either(primitive.skipped, omitted)
        return term.on(joint)
