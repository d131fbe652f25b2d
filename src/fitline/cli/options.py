"""Options that the commands share."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import fitline as fl

Level = Annotated[float, Option(help="Confidence level of intervals and tests.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]


def _model_option(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Model")


def _file_option(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Reading the file")


@dataclass
class Reading:
    sheet: Annotated[str | None, _file_option("A sheet's name or position.", "NAME")] = None
    encoding: Annotated[str | None, _file_option("Such as gbk or cp1252.", "NAME")] = None
    separator: Annotated[str | None, _file_option("A character, tab or space.", "CHAR")] = None
    decimal: Annotated[str | None, _file_option("The decimal mark: . or ,", "CHAR")] = None
    header_row: Annotated[int | None, _file_option("The row with the names; 0 for none.", "N")] = (
        None
    )
    missing: Annotated[
        list[str] | None, _file_option("A missing-value code; repeat for more.", "CODE")
    ] = None
    dates: Annotated[str | None, _file_option("The order in 01/02/2024: dmy or mdy.", "ORDER")] = (
        None
    )

    def file(self, path: str) -> Any:
        return fl.read(path, **asdict(self))

    def second_file(self, path: str, sheet: str | None) -> Any:
        """New rows are likely to be written as the data is, but not laid out so."""
        return fl.read(
            path,
            sheet=sheet,
            encoding=self.encoding,
            decimal=self.decimal,
            missing=self.missing,
            dates=self.dates,
        )


@dataclass(kw_only=True)
class Model:
    data: Annotated[
        str, Argument(metavar="DATA", help="The file with the table, or - for standard input.")
    ]
    formula: Annotated[
        str | None, Argument(metavar="[FORMULA]", help='Such as "y ~ a + log(b)".')
    ] = None
    y: Annotated[str | None, _model_option("The response.", "-y", metavar="COL")] = None
    x: Annotated[
        list[str] | None, _model_option("A predictor; repeat for more.", "-x", metavar="COL")
    ] = None
    degree: Annotated[int, _model_option("Add powers of each x up to this.", metavar="N")] = 1
    intercept: Annotated[bool, _model_option("Fit an intercept.")] = True
    sigma: Annotated[float | None, _model_option("The errors' SD, if known.", metavar="SD")] = None
    reading: Reading

    def fit(self) -> fl.Fit:
        return fl.fit(
            self.formula,
            self.reading.file(self.data),
            y=self.y,
            x=self.x,
            degree=self.degree,
            intercept=self.intercept,
            sigma=self.sigma,
        )


def points(given: list[str], inputs: tuple[str, ...]) -> dict[str, Any]:
    """Columns from values such as `125`, `x=1,2,3` and `a=1,b=2`. A lone value fills its column."""
    columns: dict[str, list[str]] = {}
    for option in given:
        name = inputs[0] if len(inputs) == 1 else None
        for item in option.split(","):
            if "=" in item:
                name, _, item = item.rpartition("=")
            if name is None:
                example = ",".join(f"{column}=…" for column in inputs)
                raise BadParameter(f"name each value, as in {example}", param_hint="--at")
            columns.setdefault(name.strip(), []).append(item.strip())
    return {name: values if len(values) > 1 else values[0] for name, values in columns.items()}
