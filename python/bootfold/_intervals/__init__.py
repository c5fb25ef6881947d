"""Confidence intervals, as formulas over the distributions of many estimates at once."""
