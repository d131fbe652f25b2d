"""The weight, and so the variance, of an observation that has not been made yet."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitline.design.specify import per_row
from fitline.errors import ModelError, warn
from fitline.estimate.estimate import Estimate
from fitline.formula.expressions import evaluate
from fitline.formula.functions import LEARNED
from fitline.formula.syntax import Node, column
from fitline.messages import Message, listing, note, quote
from fitline.numerics import Array
from fitline.sources.attached import Attached, attached_name
from fitline.sources.source import Source

UNKNOWN = Node("number", (), "nan")


def fixed_weight(given: Any) -> Node:
    if not (isinstance(given, int | float | np.number) and given > 0):
        raise ModelError("new_weight", value=given)
    return Node("number", (), repr(float(given)))


def why_unknown(estimate: Estimate, source: Source) -> Message | None:
    """Why the fit's own weights cannot be worked out for these rows."""
    if estimate.needs_weights:
        return note("weights_were_numbers")
    weights = estimate.spec.weights
    absent = [name for name in weights.columns() if source.find(name) is None] if weights else []
    return note("weights_need", columns=listing(map(quote, absent))) if absent else None


def new_weights(estimate: Estimate, source: Source, given: Any) -> tuple[Source, Node]:
    """An expression for each new row's weight, and the source that it can be read from."""
    if isinstance(given, str):
        node = per_row(given, source)
        if any(
            n.op == "call" and n.value in LEARNED and n not in estimate.spec.constants
            for n in node.walk()
        ):
            raise ModelError("new_weights_learned")
        return source, node
    if given is not None and np.ndim(given):
        return Attached(source, {attached_name("weights"): given}), column(attached_name("weights"))
    if given is not None:
        return source, fixed_weight(given)
    if reason := why_unknown(estimate, source):
        warn(reason)
        return source, UNKNOWN
    return source, estimate.spec.weights or fixed_weight(1)


def observation_variance(estimate: Estimate, weight: Node, columns: Mapping[str, Array]) -> Array:
    """NaN where the weight is missing or not positive."""
    weights = evaluate(weight, columns, estimate.spec.constants)
    return np.asarray(estimate.sigma**2 / np.where(weights > 0, weights, np.nan))
