"""One pass over a Parquet file, with users whose rows are spread over its batches."""

import tempfile
from pathlib import Path

import bootfold as bf
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

rng = np.random.default_rng(1)
user = rng.integers(5000, size=300_000)
spend = rng.exponential(rng.gamma(2, 10, 5000)[user])

stream = bf.StreamingBootstrap(bf.stats.mean("spend"), clusters="user", rng=1)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "events.parquet"
    pq.write_table(pa.table({"user": user, "spend": spend}), path)
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches():
            stream.update(batch)
print(stream.result())
