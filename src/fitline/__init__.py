"""Linear regression from the file to the decision."""

from fitline.api import compare, fit, read
from fitline.errors import FitlineError
from fitline.result import Fit

__all__ = ["Fit", "FitlineError", "compare", "fit", "read"]
