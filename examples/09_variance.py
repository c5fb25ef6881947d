"""The textbook standard error of a variance holds for normal data alone."""

import bootfold as bf
import numpy as np

laws = {
    "normal": lambda rng: rng.normal(size=5000),
    "heavy-tailed": lambda rng: rng.laplace(size=5000),
}
errors = {}
for name, draw in laws.items():
    x = draw(np.random.default_rng(1))
    results = (
        bf.classical_variance(x),
        bf.bootstrap(x, "var", rng=1),
        bf.simulate(draw, "var", rng=1),
    )
    errors[name] = [result.standard_error for result in results]
    print("{}: formula {:.3f}, bootstrap {:.3f}, truth {:.3f}".format(name, *errors[name]))
