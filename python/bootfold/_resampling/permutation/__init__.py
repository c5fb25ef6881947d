"""Permutation tests: the pooled samples, what is compared, and how it is shuffled."""
