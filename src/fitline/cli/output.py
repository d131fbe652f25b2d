"""Results on standard output."""

from collections.abc import Iterable

import polars as pl

import fitline as fl
from fitline.render.json import as_json
from fitline.render.numbers import tabulate
from fitline.render.text import as_text


def fit_record(fit: fl.Fit, level: float, anova: int | None) -> dict[str, object]:
    return {
        "formula": fit.formula,
        "method": fit.method,
        "coefficients": fit.coefficients(level),
        "statistics": fit.statistics,
        "anova": fit.anova(anova, level),
        "notes": [str(note) for note in fit.notes],
    }


def show_tables(blocks: Iterable[pl.DataFrame], json: bool) -> None:
    """Print one table that arrives a block at a time."""
    if not json:
        for index, block in enumerate(blocks):
            print("\n" * (index > 0) + as_text([tabulate(block)]))
        return
    opening = "[\n"
    for block in blocks:
        for row in block.iter_rows(named=True):
            print(opening + "  " + as_json(row, indent=None), end="")
            opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")
