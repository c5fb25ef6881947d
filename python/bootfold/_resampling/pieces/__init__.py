"""Data that come in pieces, from a stream or from Dask, and are reduced to sums that add."""
