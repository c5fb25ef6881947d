"""Pictures of results. matplotlib is an extra, and loads with this package."""

from .canvas import MOST_SPLITS
from .inference import forest, histograms, null_distribution, replicates
from .validation import comparison, folds, leak, repeat_curves, splits, threshold, tuning_curve

__all__ = [
    "MOST_SPLITS",
    "comparison",
    "folds",
    "forest",
    "histograms",
    "leak",
    "null_distribution",
    "repeat_curves",
    "replicates",
    "splits",
    "threshold",
    "tuning_curve",
]
