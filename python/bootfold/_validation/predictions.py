"""A model's answers, and the runs of rows on which they are scored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._data.columns import gather
from .._data.types import Array, Bounds, Floats


class Predictions(NamedTuple):
    """One model's answers for some rows."""

    #: The predicted response, or the position of the predicted class.
    values: Floats
    #: A row for each class: probabilities, or failing those, decision values.
    scores: Floats | None = None
    are_probabilities: bool = True
    #: A row for each class of decision values, where they rank the rows in place of the scores.
    ranking: Floats | None = None

    def take(self, rows: Any) -> Predictions:
        return Predictions(
            gather(self.values, rows),
            None if self.scores is None else self.scores[:, rows],
            self.are_probabilities,
            None if self.ranking is None else self.ranking[:, rows],
        )

    @classmethod
    def join(cls, pieces: Sequence[Predictions]) -> Predictions:
        if len(pieces) == 1:
            return pieces[0]
        scores = [piece.scores for piece in pieces if piece.scores is not None]
        rankings = [piece.scores if piece.ranking is None else piece.ranking for piece in pieces]
        present = [ranking for ranking in rankings if ranking is not None]
        is_ranked = len(present) == len(pieces) and any(
            piece.ranking is not None for piece in pieces
        )
        values = np.concatenate([piece.values for piece in pieces])
        return cls(
            values,
            np.concatenate(scores, axis=1) if len(scores) == len(pieces) else None,
            all(piece.are_probabilities for piece in pieces),
            np.concatenate(present, axis=1) if is_ranked else None,
        )


class Segments(NamedTuple):
    """Rows of a dataset, cut into runs that are scored separately."""

    rows: Array
    bounds: Bounds
    #: Whether to score all the rows outside each run instead.
    outside: bool = False
    #: The dataset's truth for these rows, if it is at hand.
    truth: Floats | None = None

    @classmethod
    def whole(cls, rows: Array, truth: Floats | None = None) -> Segments:
        return cls(rows, np.array([0, len(rows)], np.int64), False, truth)

    @classmethod
    def join(cls, pieces: Sequence[Segments]) -> tuple[Segments, Array]:
        """All the rows as one run, and how many each of the pieces' runs had."""
        sizes = [piece.bounds[1:] - piece.bounds[:-1] for piece in pieces]
        if len(pieces) == 1:
            return cls.whole(pieces[0].rows, pieces[0].truth), sizes[0]
        truths = [piece.truth for piece in pieces if piece.truth is not None]
        rows = np.concatenate([piece.rows for piece in pieces])
        return cls.whole(rows, np.concatenate(truths) if truths else None), np.concatenate(sizes)
