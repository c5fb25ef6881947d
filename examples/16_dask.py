"""A Dask dataframe is reduced where it lives. With a `distributed.Client`, that is the cluster."""

import bootfold as bf
import dask.dataframe as dd
import numpy as np
import pandas as pd

rng, n = np.random.default_rng(1), 300_000
events = pd.DataFrame(
    {"country": rng.choice(["DE", "FR", "US"], n), "spend": rng.exponential(20, n)}
)

result = bf.bootstrap(
    dd.from_pandas(events, npartitions=6), bf.stats.mean("spend"), by="country", rng=1
)
print(result)
