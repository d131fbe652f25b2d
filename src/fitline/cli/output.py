"""Results on standard output."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from typer import BadParameter, Option

import fitline as fl
from fitline.cli.engines import progress
from fitline.errors import audience_for
from fitline.messages import Audience
from fitline.render.files import check_not_an_input
from fitline.render.numbers import answer_table, tabulate
from fitline.render.text import as_text, printable
from fitline.sources.files.paths import expanded
from fitline.sources.progress import watched
from fitline.storage.plain_json import as_json

ARGUMENTS: ContextVar[list[str]] = ContextVar("arguments")  # for the report to quote


def tell(message: object) -> None:
    """On standard error, so that the results stay apart."""
    print("\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


def fit_record(fit: fl.Fit, level: float, anova: int | None, lang: str) -> dict[str, object]:
    return {
        "formula": fit.formula,
        "method": fit.method,
        "coefficients": fit.coefficients(level),
        "statistics": fit.statistics,
        "anova": fit.anova(anova, level),
        "notes": [note.text(lang) for note in fit.notes],
    }


def _output_option(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Output")


Level = Annotated[float, Option(help="Confidence level of intervals and tests.")]
Lang = Annotated[str, _output_option("The language: en or zh.", metavar="LANG")]
Json = Annotated[bool, _output_option("Print JSON, for programs.", "--json")]
Out = Annotated[
    str | None,
    _output_option("Write the table as .csv, .parquet, .xlsx, .md or .tex.", metavar="FILE"),
]


@dataclass
class Output:
    level: Level = 0.95
    json: Json = False
    out: Out = None
    report: Annotated[str | None, _output_option("Write a report as HTML.", metavar="FILE")] = None
    plot: Annotated[
        str | None, _output_option("Write a plot as .png, .svg or .pdf.", metavar="FILE")
    ] = None
    plot_kind: Annotated[
        str | None, _output_option("Another plot, such as residuals or qq.", metavar="KIND")
    ] = None
    lang: Lang = "en"

    def protect(self, inputs: Iterable[str | None], *others: str | None) -> None:
        protect([self.out, self.report, self.plot, *others], inputs)

    def write_pages(self, fit: fl.Fit, kind: str = "fit", **asked: dict[str, Any]) -> None:
        """The report and the plot, if they are wanted."""
        if self.report:
            fit.report(self.report, self.lang, level=self.level, command=_command(), **asked)
        if self.plot:
            kind = self.plot_kind or kind
            question = next(iter(asked.values()), {}) if kind in ("control", "calibration") else {}
            save_figure(fit.plot(kind, level=self.level, lang=self.lang, **question), self.plot)

    def deliver_groups(self, groups: fl.Groups) -> None:
        if self.report:
            groups.report(self.report, self.lang, level=self.level, command=_command())
        if self.out:
            fl.export(groups.coefficients(self.level), self.out)
        record = {
            "coefficients": groups.coefficients(self.level),
            "statistics": groups.statistics(),
        }
        print(as_json(record) if self.json else groups.summary(self.level, self.lang))

    def deliver(self, blocks: Iterable[pl.DataFrame]) -> None:
        deliver(blocks, self.json, self.out, self.lang)


def _command() -> str:
    return shlex.join(["fitline", *ARGUMENTS.get()])


def deliver(blocks: Iterable[pl.DataFrame], json: bool, out: str | None, lang: str = "en") -> None:
    if out is None:
        _show(blocks, json, lang)
    elif json:
        raise BadParameter("choose one of --json and --out")
    else:
        lengths: list[int] = []
        with progress():
            fl.export(watched(_counted(blocks, lengths)), out)
        tell(f"Wrote {sum(lengths):,} row{'s' * (sum(lengths) != 1)} to {out}.")


def _counted(blocks: Iterable[pl.DataFrame], lengths: list[int]) -> Iterator[pl.DataFrame]:
    for block in blocks:
        lengths.append(len(block))
        yield block


def save_figure(figure: Any, path: str) -> None:
    from fitline.render.plots.canvas import save

    save(figure, path)


def protect(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """No output may be an input, or another output."""
    given = [path for name in filter(None, inputs) for path in expanded(Path(name))]
    paths = list(filter(None, outputs))
    for path in paths:
        check_not_an_input(path, given)
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise BadParameter("each output needs a file of its own")


def _show(blocks: Iterable[pl.DataFrame], json: bool, lang: str) -> None:
    """Print one table that arrives a block at a time."""
    if not json:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
        for index, block in enumerate(blocks):
            if len(block):
                table = (
                    tabulate(block, Audience())
                    if lang == "en"
                    else answer_table(block, audience_for(lang))
                )
                print("\n" * (index > 0) + as_text([table], width))
        return
    opening = "[\n"
    for block in blocks:
        for row in block.iter_rows(named=True):
            print(opening + "  " + as_json(row, indent=None), end="")
            opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")
