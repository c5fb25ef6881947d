"""Several models on the same splits."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from .._data.arguments import fraction, refusal
from .._data.resources import Resources
from .._data.types import NanPolicy, Rng
from .._results.base import Interval
from .._results.choice import ComparisonResult, Standing
from .._results.laws import two_sided_t
from .experiment import Experiment
from .runners import check_model


def _of_any(pvalue: float, n_tests: int) -> float:
    """Šidák's (1967) chance that any of several tests gives so small a p-value."""
    return 1.0 if pvalue == 1 else -math.expm1(n_tests * math.log1p(-pvalue))


def compare(
    models: Mapping[Any, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    loss: Any = None,
    score: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    rng: Rng = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> ComparisonResult:
    """Cross-validate models on the same splits, and test each against the best.

    Differences are taken fold by fold, with Nadeau and Bengio's correction for the overlap of the
    training sets. Any model might have come out best, so the two-sided p-values and the intervals
    allow for every pair of models, by Šidák's correction.

    Parameters
    ----------
    models : dict
        At least two models, by name.
    X, y, cv, loss, score, groups, sample_weight, positive, confidence_level
        As in `cross_validate`.
    nan_policy, rng, n_jobs, progress
        As in `bootstrap`.

    Returns
    -------
    ComparisonResult

    Examples
    --------
    >>> x = np.linspace(-2, 2, 100)
    >>> models = {"line": bf.models.Linear(), "neighbours": bf.models.KNNRegressor()}
    >>> bf.compare(models, x, np.sin(3 * x), rng=1).best
    'neighbours'
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        error = ValueError if isinstance(models, Mapping) else TypeError
        raise error(refusal("models", "a dict of at least two models by name", models))
    for name, model in models.items():
        check_model(model, f"models[{name!r}]")
    level = fraction("confidence_level", confidence_level)
    with Resources(n_jobs, progress) as resources:
        experiment = Experiment(
            list(models.values()),
            X,
            y,
            resources,
            loss=loss,
            score=score,
            groups=groups,
            sample_weight=sample_weight,
            positive=positive,
            nan_policy=nan_policy,
        )
        splitting = experiment.splitting(cv, rng)
        dataset = experiment.dataset
        outcome = experiment.run(splitting)

    best = int(experiment.as_losses(outcome.scores[0].estimates()).argmin())
    # The data pick the best, so each test is one of all the pairs that they could have picked.
    n_pairs = math.comb(len(models), 2)
    level_of_pair = level ** (1 / n_pairs)
    standings = []
    for metric, scores in zip(experiment.metrics, outcome.scores, strict=True):
        estimates = scores.estimates()
        degrees_of_freedom = scores.degrees_of_freedom
        differences = estimates - estimates[best]
        errors = scores.corrected_errors(scores.units - scores.units[best])
        margins = _core.t_quantile((1 + level_of_pair) / 2, degrees_of_freedom) * errors
        pvalues = np.array(
            [
                _of_any(two_sided_t(*pair, degrees_of_freedom), n_pairs)
                for pair in zip(differences, errors, strict=True)
            ]
        )
        standings.append(
            Standing(
                name=metric.name,
                estimates=estimates,
                standard_errors=scores.standard_errors(),
                differences=differences,
                interval=Interval(differences - margins, differences + margins),
                pvalues=pvalues,
            )
        )
    return ComparisonResult(
        tuple(standings),
        names=tuple(models),
        best=list(models)[best],
        confidence_level=level,
        n_rows=dataset.n_rows,
        n_used=splitting.n_used,
        n_omitted=dataset.n_omitted,
        n_splits=outcome.scores[0].folds.shape[1],
        seed=splitting.seed,
    )
