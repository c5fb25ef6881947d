"""A nightly Polars job: intervals for each segment, written to Parquet."""

import tempfile
from pathlib import Path

import bootfold as bf
import numpy as np
import polars as pl

rng, n = np.random.default_rng(1), 200_000
orders = pl.DataFrame(
    {
        "country": rng.choice(["DE", "FR", "US"], n),
        "minutes": rng.lognormal(3, 0.5, n),
        "cancelled": rng.random(n) < 0.04,
    }
)
orders = orders.with_columns(minutes=pl.when(~pl.col("cancelled")).then("minutes"))

# A cancelled order has no delivery time, but it still counts in the cancellation rate.
metrics = {
    "cancelled": bf.stats.mean("cancelled"),
    "p90 minutes": bf.stats.quantile("minutes", q=0.9),
}
result = bf.bootstrap(
    orders, metrics, by="country", nan_policy="omit", keep_replicates=False, n_resamples=1999, rng=1
)
print(result)

with tempfile.TemporaryDirectory() as folder:
    result.to_frame("polars").write_parquet(Path(folder) / "intervals.parquet")
    saved = pl.read_parquet(Path(folder) / "intervals.parquet")
