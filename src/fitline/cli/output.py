"""Results on standard output."""

import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import polars as pl
from typer import BadParameter, Option

import fitline as fl
from fitline.render.files import check_not_an_input
from fitline.render.json import as_json
from fitline.render.numbers import tabulate
from fitline.render.text import as_text, printable


def tell(message: object) -> None:
    """On standard error, so that the results stay apart."""
    print("\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


def fit_record(fit: fl.Fit, level: float, anova: int | None) -> dict[str, object]:
    return {
        "formula": fit.formula,
        "method": fit.method,
        "coefficients": fit.coefficients(level),
        "statistics": fit.statistics,
        "anova": fit.anova(anova, level),
        "notes": [str(note) for note in fit.notes],
    }


@dataclass
class Output:
    json: Annotated[bool, Option("--json", help="Print JSON, for programs.")] = False
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write the table as .csv, .parquet or .xlsx.")
    ] = None

    def deliver(self, blocks: Iterable[pl.DataFrame], inputs: Iterable[str | None]) -> None:
        if self.out is None:
            _show(blocks, self.json)
        elif self.json:
            raise BadParameter("choose one of --json and --out")
        else:
            protect([self.out], inputs)
            fl.export(blocks, self.out)


def protect(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """No output may be an input, or another output."""
    given, paths = list(filter(None, inputs)), list(filter(None, outputs))
    for path in paths:
        check_not_an_input(path, given)
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise BadParameter("each output needs a file of its own")


def _show(blocks: Iterable[pl.DataFrame], json: bool) -> None:
    """Print one table that arrives a block at a time."""
    if not json:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        for index, block in enumerate(blocks):
            if len(block):
                print("\n" * (index > 0) + as_text([tabulate(block)], width))
        return
    opening = "[\n"
    for block in blocks:
        for row in block.iter_rows(named=True):
            print(opening + "  " + as_json(row, indent=None), end="")
            opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")
