"""Linear regression from the file to the decision."""

from fitline.api import compare, export, fit, load, read, scatter
from fitline.errors import FitlineError, FitlineWarning
from fitline.estimate.options import AR1, HAC, MM, Cluster, Huber, Modified, Ridge
from fitline.result import Fit

__all__ = [
    "AR1",
    "HAC",
    "MM",
    "Cluster",
    "Fit",
    "FitlineError",
    "FitlineWarning",
    "Huber",
    "Modified",
    "Ridge",
    "compare",
    "export",
    "fit",
    "load",
    "read",
    "scatter",
]
