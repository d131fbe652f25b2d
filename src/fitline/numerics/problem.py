"""What the solve must know beside the cross-products."""

from typing import NamedTuple

from fitline.numerics import Array
from fitline.numerics.exact import Shift


class Problem(NamedTuple):
    """The columns are the regressors, then y, then perhaps a column of ones.

    They are *working* columns, centred for accuracy, where the user's own are *raw*.
    """

    regressors: int  # how many there are, which is also y's position
    sizes: Array  # the magnitude that each column's rounding errors are relative to
    shift: Shift  # takes coefficients of the working columns to those of the raw ones
