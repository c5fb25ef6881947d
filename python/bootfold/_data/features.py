"""Predictors as one matrix of numbers, with categorical columns dummy-coded."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .arguments import listing
from .columns import SERIAL, Column, Omit, as_floats, either, plain_values
from .table import Table
from .types import Flags, Floats

MAX_LEVELS = 5000
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_PADDED_CODE = re.compile(r"0\d+")
_PLACEHOLDER = re.compile(r"\W*(n/?a|nan|null|none|missing|unknown)?\W*", re.IGNORECASE)


class Coding(NamedTuple):
    """How the columns of a table became those of a matrix."""

    columns: Sequence[Hashable]
    #: For each categorical column's position, its levels. The first has no dummy.
    levels: dict[int, list[Any]]

    def names(self) -> list[str]:
        names = []
        for position, column in enumerate(self.columns):
            name = column if isinstance(column, str) else f"x{column}"
            levels = self.levels.get(position)
            names += [name] if levels is None else [f"{name}[{level}]" for level in levels[1:]]
        return names

    def identify(self, positions: Sequence[int]) -> list[Any]:
        """These columns of the matrix by name, unless they have nothing but their positions."""
        if self.levels or any(isinstance(column, str) for column in self.columns):
            names = self.names()
            return [names[position] for position in positions]
        return list(positions)


class Features(NamedTuple):
    matrix: Floats
    coding: Coding
    incomplete: Flags | None


def _refuse_spoilt_numbers(column: Column, levels: Sequence[Any]) -> None:
    """One stray word makes a file's column of numbers text, which would get a dummy for each.

    Levels such as 1, 2 and "3+", and codes with leading zeros, are ordinary categories.
    """
    texts = [
        level.decode("latin-1") if isinstance(level, bytes) else str(level) for level in levels
    ]
    strays = [code for code, text in enumerate(texts) if not _NUMBER.fullmatch(text)]
    n_numbers = len(texts) - len(strays)
    if not strays or n_numbers < 2 or any(map(_PADDED_CODE.fullmatch, texts)):
        return
    are_placeholders = all(_PLACEHOLDER.fullmatch(texts[code]) for code in strays)
    if are_placeholders or n_numbers >= 10 * len(strays):
        raise ValueError(
            f"{column.title} holds numbers, but also the text "
            f"{listing([levels[code] for code in strays])}; replace that and convert the column to "
            "numbers, or, if its values are codes, give it a categorical type"
        )


def coding_of(columns: Sequence[Column]) -> Coding:
    levels = {}
    for position, column in enumerate(columns):
        if column.is_categorical():
            levels[position] = plain_values(column.labels().levels)
            if not column.has_categorical_type():
                _refuse_spoilt_numbers(column, levels[position])
            if len(levels[position]) > MAX_LEVELS:
                raise ValueError(
                    f"{column.title} has {len(levels[position]):,} levels, and at most "
                    f"{MAX_LEVELS:,} can be dummy-coded"
                )
    return Coding([column.name for column in columns], levels)


def coded_columns(
    columns: Sequence[Column], coding: Coding, omit: Omit
) -> tuple[Floats, Flags | None]:
    """The matrix, column by column, and the rows that are incomplete."""
    widths = [
        max(len(coding.levels[position]) - 1, 0) if position in coding.levels else 1
        for position in range(len(columns))
    ]
    coded = np.zeros((sum(widths), len(columns[0]) if columns else 0))
    incomplete = None
    for position, (column, first) in enumerate(
        zip(columns, accumulate(widths, initial=0), strict=False)
    ):
        if (known := coding.levels.get(position)) is None:
            incomplete = either(incomplete, column.unusable_numbers(omit))
            coded[first] = column.numbers()
            continue
        incomplete = either(incomplete, column.unusable_labels(omit))
        codes = {level: code for code, level in enumerate(plain_values(column.labels().levels))}
        if unseen := codes.keys() - set(known):
            raise ValueError(
                f"{column.title} has {listing(sorted(unseen, key=str))}, but the model knows only "
                f"{listing(known)}"
            )
        for dummy, level in zip(coded[first:], known[1:], strict=False):
            np.equal(column.labels().codes, codes.get(level, len(codes)), out=dummy)
    return coded, incomplete


def features_of(
    table: Table,
    omit: Omit = None,
    core: _core.Resources = SERIAL,
    fitted: Coding | None = None,
    model: str = "the model",
) -> Features:
    """With ``fitted``, the table must have the columns that a model was fitted to."""
    if table.n_rows == 0 or len(table.names) == 0:
        raise ValueError(
            f"{table.owner} is empty: it has {len(table.names)} feature(s) (shape=({table.n_rows}, "
            f"{len(table.names)})) while a minimum of 1 is required, of rows too"
        )
    positions = range(len(table.names)) if fitted is None else _matching(table, fitted, model)
    is_as_it_stands = fitted is None or (
        not fitted.levels and list(positions) == list(range(len(table.names)))
    )
    if is_as_it_stands and (array := table.numeric_array()) is not None and array.ndim <= 2:
        matrix = as_floats(array if array.ndim == 2 else array[:, None])
        if _core.first_non_finite(matrix, core) is None:
            return Features(matrix, Coding(table.names, {}), None)
    columns = [table.at(position) for position in positions]
    coding = fitted or coding_of(columns)
    coded, incomplete = coded_columns(columns, coding, omit)
    if not len(coded):
        raise ValueError(f"{table.owner} has only categorical columns of one level")
    return Features(coded.T, coding, incomplete)


def _matching(table: Table, fitted: Coding, model: str) -> Sequence[int]:
    """By name where both sides have names, and otherwise by position."""
    if all(isinstance(name, str) for name in (*fitted.columns, *table.names)):
        return [table.position(name) for name in fitted.columns]
    if len(table.names) != len(fitted.columns):
        raise ValueError(
            f"X has {len(table.names)} features, but {model} is expecting {len(fitted.columns)} "
            "features as input"
        )
    return range(len(table.names))


def check_weights(column: Column, must_have_some: bool = True) -> None:
    weights = column.numbers()
    if (negative := weights < 0).any():
        row = int(negative.argmax())
        raise ValueError(f"{column.title} must not be negative, but row {row} is {weights[row]}")
    if must_have_some and not (weights > 0).any():
        raise ValueError(f"{column.title} is zero in every row; some weight must be positive")


def weights_of(table: Table, omit: Omit = None) -> tuple[Floats, Flags | None]:
    column = table.at(0)
    incomplete = column.unusable_numbers(omit)
    check_weights(column)
    return column.numbers(), incomplete
