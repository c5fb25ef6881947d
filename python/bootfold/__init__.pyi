from . import models as models
from . import stats as stats
from ._inference.bootstrap import bootstrap as bootstrap
from ._inference.bootstrap import bootstrap_replicates as bootstrap_replicates
from ._inference.indices import bootstrap_indices as bootstrap_indices
from ._results.base import Interval as Interval
from ._results.bootstrap import BootstrapResult as BootstrapResult
from ._results.validation import CrossValidationResult as CrossValidationResult
from ._validation.cross_validate import cross_validate as cross_validate
from ._validation.losses import Costs as Costs
from ._validation.shortcuts import leverage as leverage
from ._validation.shortcuts import loo_residuals as loo_residuals
from ._validation.splitters import HoldOut as HoldOut
from ._validation.splitters import KFold as KFold
from ._validation.splitters import LeaveOneOut as LeaveOneOut
from ._validation.splitters import kfold_labels as kfold_labels

__version__: str
