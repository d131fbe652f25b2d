"""The functions that a formula may call. A new one needs only its line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Function(NamedTuple):
    apply: Callable[[Any], Any]
    # Takes a response back to its own units; what the function cannot give goes to its nearest end.
    inverse: Callable[[Any], Any] | None = None
    periodic: bool = False


FUNCTIONS = {
    "I": Function(lambda values: values, lambda values: values),
    "log": Function(np.log, np.exp),
    "log2": Function(np.log2, np.exp2),
    "log10": Function(np.log10, lambda values: 10.0**values),
    "log1p": Function(np.log1p, np.expm1),
    "exp": Function(np.exp, lambda values: np.log(np.maximum(values, 0))),
    "sqrt": Function(np.sqrt, lambda values: np.maximum(values, 0) ** 2),
    "abs": Function(np.abs),
    "sin": Function(np.sin, periodic=True),
    "cos": Function(np.cos, periodic=True),
}
# These need the whole column first: each becomes (x − offset) / divisor.
LEARNED = ("center", "scale")

INVERSES = {name: function.inverse for name, function in FUNCTIONS.items() if function.inverse}
PERIODIC = frozenset(name for name, function in FUNCTIONS.items() if function.periodic)
