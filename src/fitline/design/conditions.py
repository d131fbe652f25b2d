"""Which rows of a block meet a condition."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from fitline.errors import ModelError
from fitline.formula.conditions import COMPARISONS, LOGIC
from fitline.formula.expressions import bind, evaluate
from fitline.formula.functions import LEARNED
from fitline.formula.syntax import Node, column
from fitline.messages import named, quote
from fitline.numerics import Array
from fitline.sources.block import Block, Request
from fitline.sources.columns import to_numbers
from fitline.sources.source import Source

_TESTS = dict(
    zip(
        COMPARISONS,
        (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
        strict=True,
    )
)
_DAY, _TIME = "day of", "time of"
_SAME_TEXT = "is"  # its operands are labels; those of a comparison are numbers


@dataclass(frozen=True)
class Condition:
    """A missing number is equal to nothing, as in pandas, and a missing label is empty text."""

    tree: Node

    @classmethod
    def on(cls, source: Source, parsed: Node) -> "Condition":
        return cls(_bound(parsed, source))

    @property
    def request(self) -> Request:
        numbers, labels = (
            tuple(
                dict.fromkeys(
                    name for node in self.tree.walk() if node.op in ops for name in node.columns()
                )
            )
            for ops in (COMPARISONS, (_SAME_TEXT,))
        )
        return Request(numbers, labels)

    def texts(self) -> Iterator[tuple[str, str]]:
        """Each column that is compared with a text, and that text."""
        for node in self.tree.walk():
            if node.op == _SAME_TEXT and node.args[1].op == "text":
                yield node.args[0].value, node.args[1].value

    def holds(self, block: Block) -> pl.Series:
        """Null where the answer depends on a cell that could not be read."""
        return _holds(self.tree, block)


def _bound(node: Node, source: Source) -> Node:
    if node.op in LOGIC:
        return node._replace(args=tuple(_bound(arg, source) for arg in node.args))
    if node.op == "column" and source.kind(source.resolve(node.value)) == "flag":
        node = Node("==", (node, Node("text", (), "True")))
    if node.op not in COMPARISONS:
        raise ModelError("not_a_condition", name=named("where"))
    sides = [side if side.op == "text" else _arithmetic(side, source) for side in node.args]
    kinds = {source.kind(side.value) for side in sides if side.op == "column"}
    if "date" in kinds:
        return Node(
            node.op, tuple(_as_days(side, other, source) for side, other in (sides, sides[::-1]))
        )
    # An ID has more digits than a float.
    is_long = "integer" in kinds and any(
        side.op == "number" and len(side.value) > 15 for side in sides
    )
    is_text = any(side.op == "text" for side in sides)
    is_simple = kinds and all(side.op in ("column", "text", "number") for side in sides)
    if is_simple and node.op in ("==", "!=") and (is_text or is_long or "label" in kinds):
        sides.sort(key=lambda side: side.op != "column")
        same = Node(
            _SAME_TEXT,
            tuple(side._replace(op="text") if side.op == "number" else side for side in sides),
        )
        return same if node.op == "==" else Node("not", (same,))
    if is_text:
        raise ModelError(
            "text_compared", text=quote(next(s.value for s in sides if s.op == "text"))
        )
    return Node(node.op, tuple(sides))


def _arithmetic(node: Node, source: Source) -> Node:
    if any(
        part.op in (*LOGIC, *COMPARISONS) or (part.op == "call" and part.value in LEARNED)
        for part in node.walk()
    ):
        raise ModelError("not_a_condition", name=named("where"))
    if node.op == "column" and source.find(node.value) is None:
        raise ModelError("word_or_column", missing=source.not_found(node.value), text=node.value)
    return column(source.resolve(node.value)) if node.op == "column" else bind(node, source.resolve)


def _as_days(node: Node, other: Node, source: Source) -> Node:
    """A date or a time, counted as a column of them is. The column is cut down to what it gives."""
    if node.op == "column" and other.op == "text" and not source.column_type(node.value).is_time:
        is_time = ":" in other.value[:3]
        return (
            Node(_TIME if is_time else _DAY, (node,)) if is_time or ":" not in other.value else node
        )
    if not (
        node.op == "text" or node.columns()
    ):  # without its quotation marks, a date is a difference
        raise ModelError("date_compared", text=quote(node.text()))
    if node.op != "text":
        return node
    text = node.value.strip()
    try:
        moment = np.datetime64(f"1970-01-01T{text.zfill(5)}" if ":" in text[:3] else text, "us")
    except ValueError:
        raise ModelError("date_compared", text=quote(text)) from None
    return Node("number", (), repr(float(to_numbers(pl.Series(np.array([moment])))[0][0])))


def _holds(node: Node, block: Block) -> pl.Series:
    if node.op in LOGIC:
        parts = [_holds(arg, block) for arg in node.args]
        return (
            ~parts[0]
            if node.op == "not"
            else reduce(operator.and_ if node.op == "and" else operator.or_, parts)
        )
    if node.op == _SAME_TEXT:
        truth = _same_text(node.args[0], node.args[1], block)
    else:
        truth = _TESTS[node.op](*(_numbers(side, node, block) for side in node.args))
    answers = pl.Series(np.broadcast_to(truth, len(block)))
    for name in block.faults.keys() & node.columns():
        answers = answers.scatter(np.flatnonzero(block.faults[name]), None)
    return answers


def _numbers(side: Node, comparison: Node, block: Block) -> Array:
    """A number is rounded as the column beside it was: 0.1 in single precision is still 0.1."""
    if side.op in (_DAY, _TIME):
        days = block.numbers[side.args[0].value]
        return np.asarray(
            np.floor(days) if side.op == _DAY else np.rint(days % 1 * 86_400e3) / 86_400e3
        )
    is_single = any(block.numbers[name].dtype == np.float32 for name in comparison.columns())
    return np.asarray(evaluate(side, block.numbers, {}), np.float32 if is_single else float)


def _same_text(first: Node, second: Node, block: Block) -> Array:
    codes, levels = block.labels[first.value]
    if second.op == "text":
        same = [level.strip() == second.value.strip() for level in (*levels, "")]
        return np.asarray(np.array(same)[codes])
    others = block.labels[second.value]
    return np.asarray(
        np.array([*levels, ""])[codes] == np.array([*others.levels, ""])[others.codes]
    )
