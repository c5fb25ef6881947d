"""Built-in models. They cross-validate in compiled code, and keep scikit-learn's protocol."""

from ._linear import Linear

__all__ = ["Linear"]
