"""Built-in models. They cross-validate in compiled code, and keep scikit-learn's protocol."""

from ._linear import Linear, Stepwise
from ._logistic import Logistic
from ._neighbours import KNNClassifier, KNNRegressor
from ._wrappers import Screened, Tuned

__all__ = ["KNNClassifier", "KNNRegressor", "Linear", "Logistic", "Screened", "Stepwise", "Tuned"]
