"""Pictures of results. matplotlib is an extra, and loads with this package."""

from .canvas import MOST_SPLITS
from .validation import comparison, folds, leak, repeat_curves, splits, threshold, tuning_curve

__all__ = [
    "MOST_SPLITS",
    "comparison",
    "folds",
    "leak",
    "repeat_curves",
    "splits",
    "threshold",
    "tuning_curve",
]
