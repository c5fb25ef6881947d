"""Statistics that are bound to data: primitives, and the arithmetic that joins them.

The same formula is applied to the primitives' estimates, replicates and jackknife values. In every
array of those, the first axis runs over the outputs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._data.columns import either
from .._data.types import Flags, Floats
from ._graph import parts_first
from ._primitives import Primitive

Range: TypeAlias = tuple[float, float]
ANYWHERE: Range = (-math.inf, math.inf)
NON_NEGATIVE: Range = (0.0, math.inf)
UNIT: Range = (0.0, 1.0)


class Value(NamedTuple):
    """Consecutive outputs of a primitive."""

    primitive: Primitive
    first: int = 0
    width: int = 1

    @classmethod
    def of(cls, primitive: Primitive) -> Value:
        return cls(primitive, 0, primitive.outputs)

    @property
    def range(self) -> Range:
        return self.primitive.properties.range

    def pick(self, outputs: Floats) -> Floats:
        return outputs[self.first : self.first + self.width]

    def sliced(self, start: int, stop: int) -> Value:
        if self.width == 1:
            return self
        primitive = self.primitive
        matrix, *others = primitive.columns
        if matrix.ndim == 1:
            return Value(primitive, self.first + start, stop - start)
        lines = matrix[start:stop]
        return Value.of(replace(primitive, columns=(lines, *others), outputs=len(lines)))


@dataclass(eq=False, slots=True)
class Applied:
    """A function, element by element, of values and numbers."""

    function: Callable[..., Any]
    arguments: tuple[Node | float, ...]
    range: Range = ANYWHERE


Node: TypeAlias = Value | Applied


class Step(NamedTuple):
    function: Callable[..., Any]
    #: A whole number is the position of an input or of an earlier step; a float is itself.
    arguments: tuple[int | float, ...]

    @property
    def has_turning_point(self) -> bool:
        exponent = self.arguments[-1]
        if self.function is np.power:
            return isinstance(exponent, float) and exponent > 0 and exponent % 2 == 0
        return self.function in (np.absolute, np.fabs, np.square)


class Formula:
    """Arithmetic as a list of steps. It holds no data, so a result can keep it."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.steps = tuple(steps)
        self._last_use = {
            argument: index
            for index, step in enumerate(self.steps)
            for argument in step.arguments
            if isinstance(argument, int)
        }

    def __call__(self, *inputs: Floats) -> Floats:
        if not self.steps:
            return inputs[0]
        slots: list[Any] = list(inputs)
        with np.errstate(all="ignore"):
            for index, (function, arguments) in enumerate(self.steps):
                operands = [slots[at] if isinstance(at, int) else at for at in arguments]
                slots.append(np.asarray(function(*operands), np.float64))
                for at in arguments:
                    if isinstance(at, int) and self._last_use[at] == index:
                        slots[at] = None
        result: Floats = slots[-1]
        return result

    def turning_points(
        self, estimates: Sequence[Floats], replicates: Sequence[Floats]
    ) -> Floats | None:
        """Where it takes absolute values or squares: its value with their arguments at zero, and
        the least proportion of replicates in which one has changed its sign. The last axis has both.
        """
        if not (replicates[0].size and any(step.has_turning_point for step in self.steps)):
            return None
        arguments: list[Floats] = []

        def noting(step: Step) -> Step:
            def function(*operands: Any) -> Any:
                arguments.append(operands[0])
                return step.function(*operands)

            return step._replace(function=function) if step.has_turning_point else step

        noted = Formula(map(noting, self.steps))
        noted(*estimates)
        count = len(arguments)
        noted(*replicates)
        pairs = zip(arguments[:count], arguments[count:], strict=True)
        flips = (drawn * np.sign(observed)[..., None] <= 0 for observed, drawn in pairs)
        with np.errstate(invalid="ignore"):
            crossed = reduce(np.minimum, [each.mean(axis=-1) for each in flips])
        flattened = (
            Step(np.zeros_like, step.arguments[:1]) if step.has_turning_point else step
            for step in self.steps
        )
        return np.stack(np.broadcast_arrays(Formula(flattened)(*estimates), crossed), axis=-1)


_IDENTITY = Formula()


def _nodes_in(node: Node) -> list[Node]:
    if isinstance(node, Value):
        return []
    return [argument for argument in node.arguments if not isinstance(argument, float)]


class Term(NamedTuple):
    """One or several statistics that share a formula. A Python function's has no inputs."""

    names: tuple[str, ...]
    inputs: tuple[Value, ...] = ()
    formula: Formula = _IDENTITY
    range: Range = ANYWHERE

    @classmethod
    def of(cls, node: Node, names: tuple[str, ...] = ("",)) -> Term:
        if isinstance(node, Value):
            return cls(names, (node,), _IDENTITY, node.range)
        nodes: list[Node] = parts_first(node, _nodes_in, key=lambda node: node)
        inputs = [each for each in nodes if isinstance(each, Value)]
        applied = [each for each in nodes if isinstance(each, Applied)]
        ordered: list[Node] = [*inputs, *applied]
        slots = {each: at for at, each in enumerate(ordered)}
        steps = (
            Step(
                each.function,
                tuple(x if isinstance(x, float) else slots[x] for x in each.arguments),
            )
            for each in applied
        )
        return cls(names, tuple(inputs), Formula(steps), node.range)

    @property
    def primitives(self) -> list[Primitive]:
        return list({value.primitive: None for value in self.inputs})

    @property
    def bare(self) -> Primitive | None:
        """The primitive, if the term is that and no arithmetic."""
        return self.inputs[0].primitive if self.inputs and not self.formula.steps else None

    def evaluate(self, values: Mapping[Primitive, Floats]) -> Floats:
        return self.formula(*[value.pick(values[value.primitive]) for value in self.inputs])

    def turning_points(
        self, estimates: Mapping[Primitive, Floats], replicates: Mapping[Primitive, Floats]
    ) -> Floats | None:
        if not self.formula.steps:
            return None
        sides = estimates, replicates
        return self.formula.turning_points(
            *([value.pick(side[value.primitive]) for value in self.inputs] for side in sides)
        )

    def sliced(self, start: int, stop: int) -> Term:
        inputs = tuple(value.sliced(start, stop) for value in self.inputs)
        return self._replace(names=self.names[start:stop], inputs=inputs)

    def on(self, replacement: Mapping[Primitive, Primitive]) -> Term:
        """The same formula of other primitives."""
        inputs = (value._replace(primitive=replacement[value.primitive]) for value in self.inputs)
        return self._replace(inputs=tuple(inputs))

    def as_node(self) -> Node:
        return (
            Applied(self.formula, self.inputs, self.range) if self.formula.steps else self.inputs[0]
        )

    def is_summed(self) -> bool:
        return bool(self.inputs) and all(
            value.primitive.properties.is_summed for value in self.inputs
        )

    def grows_with(self, totals: Iterable[Primitive]) -> bool:
        """Whether it changes when these totals all double, as a sum does but not a ratio of sums."""
        doubled = set(totals)
        if not doubled:
            return False
        # Any values will do, as long as no two are alike and some lie in the formula's domain.
        once = np.random.default_rng(0).lognormal(-1, 2, (len(self.inputs), 32))
        twice = once * [[1 + (value.primitive in doubled)] for value in self.inputs]
        return not np.allclose(self.formula(*once), self.formula(*twice), 1e-9, 0, equal_nan=True)

    def is_total(self) -> bool:
        """Whether twice the data would give another value."""
        return self.grows_with(each for each in self.primitives if each.properties.is_total)

    def omitted_rows(self, sample: int) -> Flags | None:
        return either(*[each.omitted_rows() for each in self.primitives if each.sample == sample])

    def why_undefined(self) -> tuple[str, str]:
        """What makes it NaN, and what to do if that happens in resamples."""
        if not self.inputs:
            return "the function returns NaN", "make it handle such data"
        reasons = (primitive.why_undefined() for primitive in self.primitives)
        arithmetic = "it divides by zero, or leaves the domain of a function", "use more rows"
        return next(filter(None, reasons), arithmetic)


def primitives_of(terms: Iterable[Term]) -> list[Primitive]:
    return list({value.primitive: None for term in terms for value in term.inputs})


def total(*values: Floats) -> Floats:
    return np.asarray(sum(values))
