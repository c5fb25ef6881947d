"""How far each estimate of the test error falls from the truth, over many data sets."""

import bootfold as bf
import numpy as np

rng = np.random.default_rng(1)
model, slopes = bf.models.Linear(), np.ones(8)
splits = {"hold-out": bf.HoldOut(), "5-fold": 5, "10-fold": 10, "leave-one-out": "loo"}


def misses() -> list[float]:
    X = rng.normal(size=(50, 8))
    y = X @ slopes + rng.normal(size=50)
    fit = model.fit(X, y)
    truth = 1 + fit.intercept_**2 + np.sum((fit.coef_ - slopes) ** 2)
    return [
        bf.cross_validate(model, X, y, cv=cv, rng=rng).estimate - truth for cv in splits.values()
    ]


errors = dict(zip(splits, np.array([misses() for _ in range(1000)]).T, strict=True))
print(f"{'':14}{'bias':>7}{'variance':>10}")
for name, own in errors.items():
    print(f"{name:14}{own.mean():7.3f}{own.var():10.3f}")
