"""How to split money between two assets, and how sure that split is after 100 days."""

import bootfold as bf
import matplotlib.pyplot as plt
import numpy as np

rng = np.random.default_rng(1)


def draw(rng: np.random.Generator) -> np.ndarray:
    """The best share of the first asset is 0.6."""
    return rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1.25]], 100)


_, axes = plt.subplots(1, 4, figsize=(11, 3), sharex=True, sharey=True, layout="constrained")
for ax in axes:
    returns = draw(rng)
    ax.scatter(*returns.T, s=8)
    ax.set_title(f"alpha = {bf.jackknife(returns, 'alpha').estimate:.3f}")

# With the law, one can draw new samples. With one sample, one can only resample it.
truth = bf.simulate(draw, "alpha", rng=1)
result = bf.bootstrap(returns, "alpha", n_resamples=1000, rng=1)
print(truth, result, sep="\n")
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), sharex=True, layout="constrained")
truth.plot(left).set_title("New samples from the true law")
result.plot(right).set_title("Resamples of one sample")

print(bf.bootstrap(returns, {"P(X > 0)": bf.stats.proportion(0, above=0)}, rng=1))

table = np.array([[4.3, 2.4], [2.1, 1.1], [5.3, 2.8]])
for rows in bf.bootstrap_indices(3, 3, rng=1):
    print(f"rows {rows}: {table[rows].tolist()}")
plt.show()
