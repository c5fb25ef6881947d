"""Two classifiers, tuned by cross-validation, against the best possible boundary."""

import bootfold as bf
import matplotlib.pyplot as plt
import numpy as np

rng = np.random.default_rng(1)


def chance(X: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-2 * (X[:, 1] - np.sin(2 * X[:, 0]))))


def draw(n: int) -> tuple[np.ndarray, np.ndarray]:
    X = rng.uniform(-2, 2, (n, 2))
    return X, rng.random(n) < chance(X)


(X, y), test = draw(400), draw(50_000)
bayes_error = np.minimum(chance(test[0]), 1 - chance(test[0])).mean()
print(f"The Bayes error rate is {bayes_error:.3f}.")

families = [
    (bf.models.Logistic(ridge=0.01), {"degree": range(1, 8)}),
    (bf.models.KNNClassifier(), {"k": [1, 3, 5, 9, 15, 25, 45, 81, 151]}),
]
results = [bf.tune(model, grid, X, y, test=test, rng=1) for model, grid in families]

mesh = np.stack(np.meshgrid(*[np.linspace(-2, 2, 150)] * 2), axis=-1)
points = mesh.reshape(-1, 2)
_, axes = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
for (model, grid), result, (curve, plane) in zip(families, results, axes, strict=True):
    loo = bf.tune(model, grid, X, y, cv="loo")
    print(result)
    result.plot(curve).plot(*grid.values(), loo.estimates, "k--", label="leave-one-out")
    curve.legend(fontsize="small")
    plane.scatter(*X.T, c=np.where(y, "#E69F00", "#0072B2"), s=8)
    for chances, style in ((chance(points), ":"), (result.model.predict_proba(points)[:, 1], "-")):
        plane.contour(
            mesh[..., 0],
            mesh[..., 1],
            chances.reshape(150, 150),
            [0.5],
            colors="k",
            linestyles=style,
        )
    plane.set_title(f"{result.model}\nand the Bayes boundary, dotted")
plt.show()
