"""What all results share: they are immutable, print as a table, and export."""

from __future__ import annotations

import html
import math
import pickle
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from .. import _core
from .._data.arguments import choice, listing

T = TypeVar("T")

#: The version of the layout of ``to_dict()``. Adding a key does not change it.
FORMAT = 1
_BACKENDS = ("pandas", "polars", "pyarrow")
_MOST_ROWS = 30


class Interval(NamedTuple):
    """The ends of a confidence interval: numbers, or arrays for several statistics.

    Examples
    --------
    >>> low, high = bf.bootstrap([1, 2, 6], "mean", method="percentile", rng=1).confidence_interval
    >>> low, high
    (1.0, 6.0)
    """

    low: Any
    high: Any


class Layout(NamedTuple):
    """A printed result. The first ``labels`` columns are text, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    labels: int = 1
    #: The rows that show however long the table is.
    pinned: Sequence[int] = ()

    def shown_rows(self) -> list[Sequence[str]]:
        if len(self.rows) <= _MOST_ROWS:
            return list(self.rows)
        count = len(self.rows)
        shown = {*range(10), *self.pinned, *range(count - 10, count)}
        rows: list[Sequence[str]] = []
        for index in sorted(shown):
            if index > 0 and index - 1 not in shown:
                rows.append(["..."] * len(self.header))
            rows.append(self.rows[index])
        return rows


def digits_for(value: float, error: float) -> int:
    """Significant digits that show ``value`` down to the third digit of its error."""
    if not (0 < abs(value) < math.inf and 0 < error < math.inf):
        return 4
    return min(max(3 + math.floor(math.log10(abs(value))) - math.floor(math.log10(error)), 1), 15)


def show(value: float, error: float = math.nan, fewer: int = 0) -> str:
    digits = max(digits_for(value, error) - fewer, 1)
    if 10 <= abs(value) < 1e15 and digits <= math.log10(abs(value)) + 1:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".replace(".e", "e").rstrip(".") if value else "0"


def show_interval(low: float, high: float, error: float) -> str:
    return f"{show(low, error, fewer=1)} to {show(high, error, fewer=1)}"


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def show_pvalue(pvalue: float) -> str:
    return "< 2e-16" if pvalue < 2e-16 else f"{pvalue:.2g}"


def omission_note(count: int) -> list[str]:
    return (
        [f"{count:,} incomplete row{'s were' if count > 1 else ' was'} omitted."] if count else []
    )


def rows_used(n_used: int, n_rows: int) -> str:
    return f"{n_rows:,} rows" if n_used == n_rows else f"{n_used:,} of {n_rows:,} rows"


def class_note(positive: Any) -> list[str]:
    """Names the positive class as it is stored, unless it is 1 or True, which go without saying."""
    return [] if positive in (None, 1) else [f"The positive class is {strict_json(positive)!r}."]


def position_of(name: str, names: tuple[str, ...], noun: str) -> int:
    if name not in names:
        raise KeyError(f"there is no {noun} {name!r}; there are {listing(names)}")
    return names.index(name)


def frozen(value: T) -> T:
    """Makes an array read-only, or those in a tuple or a dict, and in their tuples."""
    pending = [*value.values()] if isinstance(value, dict) else [value]
    for part in pending:
        if isinstance(part, np.ndarray):
            part.setflags(write=False)
        elif isinstance(part, tuple):
            pending += part
    return value


def strict_json(value: Any) -> Any:
    """JSON has no NaN or infinity; they become ``None``, ``"inf"`` and ``"-inf"``."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        value = (value.astype(str) if value.dtype.kind in "Mm" else value).tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [strict_json(item) for item in value]
    return value if value is None or isinstance(value, bool | int | str) else str(value)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Subclasses are frozen dataclasses, which `from_dict` fills by the types of their fields."""

    #: The attributes that ``to_dict`` stores; by default every field but the model.
    _stored: ClassVar[tuple[str, ...]] = ()
    #: For a result with ``_estimates``, the `Stored` form of each key that is one of its columns.
    _restored: ClassVar[Mapping[str, Any]] = {}

    #: The version of bootfold that computed the result.
    _version: Any = field(default=_core.__version__, kw_only=True)
    #: The pickled dict that the result was opened from, so that storing it again changes nothing,
    #: whichever version wrote it. A part picked from the result does not inherit it.
    _source: bytes | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        for value in frozen(self.__dict__).values():
            if type(value) is dict:
                frozen(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    @classmethod
    def _stored_names(cls) -> Sequence[str]:
        left_out = ("model", "_version", "_source")
        return cls._stored or [each.name for each in fields(cls) if each.name not in left_out]

    def _layout(self) -> Layout:
        raise NotImplementedError

    def _columns(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        layout = self._layout()
        rows = [layout.header, *layout.shown_rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = [str.ljust] * layout.labels + [str.rjust] * (len(widths) - layout.labels)
        lines = [
            "   ".join(
                align(cell, width) for align, cell, width in zip(aligns, row, widths, strict=True)
            )
            for row in rows
        ]
        return "\n".join([layout.title, *map(str.rstrip, lines), *layout.notes])

    def _repr_html_(self) -> str:
        def text(value: str) -> str:
            # Notebooks would take a pair of dollar signs for mathematics.
            return html.escape(value).replace("$", "<span>$</span>")

        def row(cells: Sequence[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{text(cell)}</{tag}>" for cell in cells) + "</tr>"

        layout = self._layout()
        body = "".join(row(cells, "td") for cells in layout.shown_rows())
        notes = "".join(f"<p>{text(note)}</p>" for note in layout.notes)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{text(layout.title)}</p><table>'
            f"<thead>{row(layout.header, 'th')}</thead><tbody>{body}</tbody></table>{notes}</div>"
        )

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON, without fitted models. `from_dict` opens it again.

        NaN becomes ``None``, and infinities ``"inf"`` and ``"-inf"``.
        """
        if self._source is not None:
            return dict(pickle.loads(self._source))
        stored = {
            name.lstrip("_"): strict_json(getattr(self, name)) for name in self._stored_names()
        }
        return {
            "result": type(self).__name__,
            "format": FORMAT,
            "version": self._version,
            **stored,
        }

    def to_frame(self, backend: Any = None) -> Any:
        """The result as a long table with fixed columns.

        Parameters
        ----------
        backend : {"pandas", "polars", "pyarrow"} or the module itself, optional
            By default the first of these that is imported, or failing that, installed.
        """
        from .._data import frames

        if backend is None:
            present = [name for name in _BACKENDS if name in sys.modules] or [
                name for name in _BACKENDS if find_spec(name)
            ]
            if not present:
                raise ImportError("to_frame needs pandas, Polars or PyArrow: pip install polars")
            backend = present[0]
        backend = choice("backend", getattr(backend, "__name__", backend), _BACKENDS)
        columns = {
            name: np.array(values) if isinstance(values, np.ndarray) else values
            for name, values in self._columns().items()
        }
        return frames.build(columns, backend)
