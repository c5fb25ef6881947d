"""A Sharpe ratio of returns that follow on from each other. Blocks keep that dependence."""

import bootfold as bf
import numpy as np

shocks = np.random.default_rng(1).normal(0.0003, 0.006, 1500)
returns = np.convolve(shocks, 0.4 ** np.arange(20), "valid")
sharpe = {"Sharpe ratio": np.sqrt(252) * bf.stats.mean() / bf.stats.std()}

rows = bf.bootstrap(returns, sharpe, rng=1)
blocks = bf.bootstrap(returns, sharpe, scheme=bf.Blocks(), rng=1)
print(rows, blocks, sep="\n\n")
