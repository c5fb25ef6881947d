"""With a known truth, the true test error can be set beside its estimates."""

import bootfold as bf
import matplotlib.pyplot as plt
import numpy as np

rng = np.random.default_rng(1)


def draw(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The noise has variance 1, so no model can have a lower test error."""
    x = rng.uniform(-3, 3, n)
    return x, 3 * np.sin(1.5 * x) + rng.normal(size=n)


(x, y), test = draw(120), draw(100_000)
grid = {"degree": range(1, 15)}
ten_fold = bf.tune(bf.models.Linear(), grid, x, y, test=test, rng=1)
loo = bf.tune(bf.models.Linear(), grid, x, y, cv="loo")
print(ten_fold)

ax = ten_fold.plot()
ax.plot(grid["degree"], loo.estimates, "k--", label="leave-one-out")
ax.legend(frameon=False)
plt.show()
