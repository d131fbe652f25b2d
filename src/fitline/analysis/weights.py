"""The weight, and so the variance, of an observation that has not been made yet."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from fitline.design.specify import per_row
from fitline.errors import ModelError
from fitline.estimate.estimate import Estimate
from fitline.formula.expressions import evaluate
from fitline.formula.functions import LEARNED
from fitline.formula.syntax import Node, column, parse_expression
from fitline.inputs.arguments import PerRow
from fitline.messages import Message, listing, note, quote
from fitline.numerics import Array
from fitline.sources.attached import attached_name
from fitline.sources.source import Source

UNKNOWN = Node("number", (), "nan")
LISTED = column(attached_name("weights"))  # the user gave a number for each row


class NewWeight(NamedTuple):
    expression: Node  # in the new rows' columns; or UNKNOWN, or LISTED
    why_unknown: Message | None = None  # if the rows lack something that the user could give


def new_weight(
    estimate: Estimate,
    rows: Source,
    given: PerRow | None,
    *,
    observed: Collection[str] = (),
    solving_for: str | None = None,
) -> NewWeight:
    """The weight of each new row: what the user gave, or else the fit's own weights, or else 1.

    `observed` names columns that the caller can supply though `rows` may lack them. A predictor
    that it is `solving_for` has no value yet, so a weight that depends on that is UNKNOWN.
    """
    if isinstance(given, str):
        if solving_for and not rows.find(given) and solving_for in _columns_in(given):
            return NewWeight(UNKNOWN)
        return NewWeight(_written(estimate, rows, given))
    if given is not None:
        return NewWeight(LISTED if np.asarray(given).ndim else _constant(given))
    if estimate.needs_weights:
        return NewWeight(UNKNOWN, note("weights_were_numbers"))
    if doubts_the_scatter(estimate):
        return NewWeight(UNKNOWN, note("scatter_unknown"))
    own = estimate.spec.weights or _constant(1)
    needed = [name for name in own.columns() if name not in observed]
    if solving_for in needed:
        return NewWeight(UNKNOWN)
    if absent := [name for name in needed if rows.find(name) is None]:
        return NewWeight(UNKNOWN, note("weights_need", columns=listing(map(quote, absent))))
    return NewWeight(own)


def doubts_the_scatter(estimate: Estimate) -> bool:
    """HC and cluster errors allow for uneven scatter without saying what it is at any one x."""
    return (
        estimate.se not in ("classical", "hac")
        and estimate.spec.weights is None
        and not estimate.details.weights
    )


def weight_values(estimate: Estimate, weight: Node, columns: Mapping[str, Array]) -> Array:
    """NaN where the weight is missing or not positive."""
    weights = evaluate(weight, columns, estimate.spec.constants)
    return np.where(weights > 0, weights, np.nan)


def observation_variance(estimate: Estimate, weight: Node, columns: Mapping[str, Array]) -> Array:
    """σ² / weight."""
    return np.asarray(estimate.sigma**2 / weight_values(estimate, weight, columns))


def _columns_in(expression: str) -> list[str]:
    return parse_expression(expression).columns()


def _written(estimate: Estimate, rows: Source, text: str) -> Node:
    expression = per_row(text, rows, estimate.design.model)
    for part in expression.walk():
        if part.op == "call" and part.value in LEARNED and part not in estimate.spec.constants:
            raise ModelError("new_weights_learned")
    return expression


def _constant(given: object) -> Node:
    if not (isinstance(given, int | float | np.number) and given > 0):
        raise ModelError("new_weight", value=given)
    return Node("number", (), repr(float(given)))
