"""Arithmetic on columns, in a closed vocabulary."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from fitline.errors import ModelError
from fitline.formula.functions import FUNCTIONS, LEARNED
from fitline.formula.syntax import Node, column
from fitline.messages import listing, quote
from fitline.numerics import Array

_OPERATORS = {"+": np.add, "*": np.multiply, "/": np.divide, "^": np.power}

Constants = Mapping[Node, tuple[float, ...]]  # what each learned call took from the data


def bind(node: Node, resolve: Callable[[str], str]) -> Node:
    """Check that a tree is arithmetic, and give its columns the table's spelling."""
    if node.op == "column":
        return column(resolve(node.value))
    if node.op == "call":
        if node.value not in FUNCTIONS and node.value not in LEARNED:
            raise ModelError(
                "unknown_function",
                name=quote(node.value),
                functions=listing([*FUNCTIONS, *LEARNED]),
            )
        if len(node.args) != 1:
            raise ModelError("one_argument", call=quote(node.text()), name=node.value)
    elif node.op not in _OPERATORS and node.op not in ("neg", "number"):
        raise ModelError("not_arithmetic", text=quote(node.text()))
    return node._replace(args=tuple(bind(arg, resolve) for arg in node.args))


def evaluate(node: Node, columns: Mapping[str, Array], constants: Constants) -> Any:
    """In float64, whatever the columns' types. Values out of a domain come back not finite."""
    if node.op == "column":
        return np.asarray(columns[node.value], dtype=float)
    if node.op == "number":
        return np.float64(node.value)
    args = [evaluate(arg, columns, constants) for arg in node.args]
    with np.errstate(all="ignore"):
        if node.op == "neg":
            return -args[0]
        if node.op != "call":
            return reduce(_OPERATORS[node.op], args)
        if node.value in LEARNED:
            offset, divisor = constants[node]
            return (args[0] - offset) / divisor
        return FUNCTIONS[node.value].apply(args[0])


def whole_number(node: Node) -> int | None:
    """The value of a positive whole number written out."""
    if node.op != "number" or not float(node.value).is_integer() or float(node.value) < 1:
        return None
    return int(float(node.value))


def as_powers(node: Node) -> list[tuple[Node, int]]:
    """A product of whole powers, taken apart so that each base can be centred first."""
    if node.op == "call" and node.value == "I":
        return as_powers(node.args[0])
    if node.op == "^" and (exponent := whole_number(node.args[1])):
        return [(base, inner * exponent) for base, inner in as_powers(node.args[0])]
    if node.op == "*" and all(arg.columns() for arg in node.args):
        return as_powers(node.args[0]) + as_powers(node.args[1])
    return [(node, 1)]
