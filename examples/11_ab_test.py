"""An A/B test of clicks per view. Users were randomised, so users are what is resampled."""

import bootfold as bf
import matplotlib.pyplot as plt
import numpy as np

rng = np.random.default_rng(1)
user = rng.integers(4000, size=60_000)
eagerness = rng.beta(1, 9, 4000)[user] * np.where(user % 2, 1.1, 1.0)
views = 1 + rng.poisson(3, len(user))
events = {
    "user": user,
    "arm": np.where(user % 2, "B", "A"),
    "views": views,
    "clicks": rng.binomial(views, eagerness),
}

rate = bf.stats.sum("clicks") / bf.stats.sum("views")
a, b = rate.where(arm="A"), rate.where(arm="B")
result = bf.bootstrap(
    events, {"A": a, "B": b, "lift": b / a - 1}, clusters="user", strata="arm", rng=1
)
by_row = bf.bootstrap(events, b / a - 1, rng=1)
print(result)
print(f"Resampling rows would have claimed a standard error of {by_row.standard_error:.4f}.")

test = bf.permutation_test(events, {"lift": b / a - 1}, labels="arm", clusters="user", rng=1)
print(test)

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
result.plot(left)
test.plot(right)
plt.show()
