"""A question's answer as a part of a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import polars as pl

from fitline.messages import Audience
from fitline.messages.catalogue import templates
from fitline.render.document import Paragraph, Part, Table
from fitline.render.numbers import answer_table
from fitline.render.plots.context import Overlay

MOST_ROWS, _MOST_CHARACTERS = 200, 100
_PAGE_COLUMNS, _MOST_COLUMNS = 12, 200


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: Sequence[str]
    table: pl.DataFrame
    plot: str | None
    overlay: Overlay | None


def abridged(table: Table, audience: Audience) -> list[Part]:
    """Its first rows, with long cells cut short."""
    rows = [[_shortened(cell) for cell in row] for row in table.rows[:MOST_ROWS]]
    more = [Paragraph(audience.say("report.abridged", shown=MOST_ROWS))]
    return [replace(table, rows=rows), *more * (len(table.rows) > MOST_ROWS)]


def in_panels(frame: pl.DataFrame, audience: Audience) -> Iterator[Part]:
    """A table too wide for the page goes on in further ones, each led by its first column.

    Our own columns come last, after the user's. They stay together, in the first panel.
    """
    if frame.width <= _PAGE_COLUMNS:
        yield from abridged(answer_table(frame[: MOST_ROWS + 1], audience), audience)
        return
    first, *others = frame.columns
    step = _PAGE_COLUMNS - 1
    results = list(takewhile(_is_result, others[::-1]))[:step][::-1]
    inputs = others[: len(others) - len(results)]
    # Text is what tells the rows apart, so it goes beside the results where there is room.
    names = [name for name in inputs if frame.schema[name] == pl.String][: step - len(results)]
    rest = [name for name in inputs if name not in names]
    yield from in_panels(frame[[first, *names, *results]], audience)
    yield Paragraph(audience.say("report.other_columns"))
    for start in range(0, min(len(rest), _MOST_COLUMNS), step):
        yield from in_panels(frame[:MOST_ROWS, [first, *rest[start : start + step]]], audience)
    if (unshown := len(rest) - start - step) > 0:
        yield Paragraph(audience.say("report.unshown_columns", number=unshown))


def _is_result(column: str) -> bool:
    return column in ("x", "y") or f"answer.{column}" in templates("en", "results")


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _MOST_CHARACTERS else cell[: _MOST_CHARACTERS - 1] + "…"
