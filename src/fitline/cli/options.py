"""Options that the commands share."""

import codecs
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import fitline as fl
from fitline.cli.engines import connect, progress

NewWeights = Annotated[
    str | None, Option(metavar="EXPR", help="The new rows' weight: a number or an expression.")
]
By = Annotated[
    list[str] | None, Option("--by", metavar="COL", help="Fit each group of this column.")
]
SolveFor = Annotated[str | None, Option(metavar="COL", help="The predictor to solve for.")]
Held = Annotated[
    list[str] | None, Option("--at", metavar="COL=VALUE", help="The other predictors.")
]
NewSheet = Annotated[str | None, Option(metavar="NAME", help="The sheet with the new rows.")]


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

    def file(self, path: str, on_cluster: bool = False) -> Any:
        return fl.read(path, **asdict(self), on_cluster=on_cluster)

    def second_file(self, path: str | None, sheet: str | None) -> Any:
        """New rows are likely to be written as the data is, but not laid out so."""
        return fl.read(
            path,
            sheet=sheet,
            encoding=self.encoding,
            decimal=self.decimal,
            missing=self.missing,
            dates=self.dates,
        )


def _cluster_option(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Cluster")


def _method_option(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Method", show_default=False)


@dataclass
class Estimator:
    method: Annotated[str, _method_option("ols, ridge, modified, huber or mm.", "NAME")] = "ols"
    weights: Annotated[str | None, _method_option("Inverse variances: 1/COL^2, say.", "EXPR")] = (
        None
    )
    frequencies: Annotated[str | None, _method_option("Times each row was observed.", "COL")] = None
    error_cov: Annotated[
        str | None, _method_option("ar1, or a file with the matrix.", "ar1|FILE")
    ] = None
    rho: Annotated[float | None, _method_option("AR(1) correlation, if known.", "R")] = None
    se: Annotated[str | None, _method_option("Standard errors: hc0 to hc3, or hac.", "KIND")] = None
    cluster: Annotated[str | None, _method_option("Cluster standard errors by this.", "COL")] = None
    lags: Annotated[int | None, _method_option("Lags for --se hac.", "N")] = None
    penalty: Annotated[float | None, _method_option("Ridge's; chosen if not given.", "X")] = None
    standardize: Annotated[bool | None, _method_option("Whether ridge scales columns.")] = None
    huber_k: Annotated[float | None, _method_option("Huber's constant (1.345).", "K")] = None
    trim: Annotated[float | None, _method_option("Share trimmed by modified (0.025).", "X")] = None
    seed: Annotated[int | None, _method_option("Seed of the search by mm (0).", "N")] = None

    def arguments(self) -> dict[str, Any]:
        return {
            "method": self._method(),
            "weights": self.weights,
            "frequencies": self.frequencies,
            "error_cov": self._error_cov(),
            "se": self._se(),
        }

    def _method(self) -> Any:
        kind = {"ridge": fl.Ridge, "modified": fl.Modified, "huber": fl.Huber, "mm": fl.MM}.get(
            self.method.lower()
        )
        settings = {}
        for option in ("penalty", "standardize", "huber_k", "trim", "seed"):
            name = option.removeprefix("huber_")
            if (value := getattr(self, option)) is not None:
                if not hasattr(kind, name):
                    raise BadParameter(
                        f"--{option.replace('_', '-')} does not go with --method {self.method}"
                    )
                settings[name] = value
        return kind(**settings) if kind else self.method

    def _error_cov(self) -> Any:
        if (self.error_cov or "").lower() == "ar1" or (self.rho is not None and not self.error_cov):
            return fl.AR1(self.rho)
        if self.rho is not None:
            raise BadParameter("--rho goes with --error-cov ar1, and not with a matrix")
        return self.error_cov

    def _se(self) -> Any:
        implied = ["cluster"] * (self.cluster is not None) + ["hac"] * (self.lags is not None)
        kinds = {*implied, *([self.se.lower()] if self.se else [])} or {"classical"}
        if len(kinds) > 1 or (kinds == {"cluster"} and self.cluster is None):
            raise BadParameter("choose one of --se KIND, --cluster COL and --se hac --lags N")
        kind = kinds.pop()
        return (
            fl.Cluster(self.cluster)
            if kind == "cluster"
            else fl.HAC(self.lags)
            if kind == "hac"
            else kind
        )


@dataclass(kw_only=True)
class Model:
    data: Annotated[
        str | None,
        Argument(
            metavar="DATA",
            help="A file, a folder, a quoted glob, - for standard input, or a saved model.",
        ),
    ] = None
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
    given: Annotated[
        list[str] | None,
        _model_option(
            "Summary figures in place of DATA: n=10,sum_x=1450,…", "--given", metavar="FIGURES"
        ),
    ] = None
    scheduler: Annotated[str | None, _cluster_option("A running Dask scheduler.", "ADDRESS")] = None
    workers: Annotated[int | None, _cluster_option("Start so many local Dask workers.", "N")] = None
    estimator: Estimator
    reading: Reading

    @property
    def files(self) -> list[str]:
        return list(filter(None, [self.data, self.estimator.error_cov]))

    def fit(self) -> fl.Fit:
        """Fit the data, or open it if it is a saved model."""
        if (self.data is None) == (self.given is None):
            raise BadParameter("give either DATA or --given")
        if self.data is None:
            return self._from_figures()
        if _is_saved_model(Path(self.data)):
            if self != Model(data=self.data, estimator=Estimator(), reading=self.reading):
                raise BadParameter("a saved model is already fitted, so it takes no model options")
            return fl.load(self.data)
        with progress():
            return fl.fit(**self._arguments(self.data))

    def fit_groups(self, by: list[str]) -> fl.Groups:
        if self.data is None or self.given:
            raise BadParameter("--by needs DATA")
        with progress():
            return fl.fit_groups(by=by, **self._arguments(self.data))

    def _arguments(self, data: str) -> dict[str, Any]:
        shared = {
            name: getattr(self, name)
            for name in ("formula", "y", "x", "degree", "intercept", "sigma")
        }
        file = self.reading.file(data, connect(self.scheduler, self.workers))
        return shared | self.estimator.arguments() | {"data": file}

    def _from_figures(self) -> fl.Fit:
        bare = Model(
            given=self.given,
            sigma=self.sigma,
            x=self.x,
            y=self.y,
            estimator=Estimator(),
            reading=Reading(),
        )
        if self != bare or len(self.x or ()) > 1:
            raise BadParameter("--given describes a plain line, and takes only --sigma, -x and -y")
        try:
            known: dict[str, Any] = {
                name: float(value) for name, value in points(self.given or [], ()).items()
            }
        except (ValueError, TypeError):
            raise BadParameter(
                "--given takes one number for each name, as in n=10,sxx=8250"
            ) from None
        names: dict[str, Any] = {"sigma": self.sigma, "x": (self.x or ["x"])[0], "y": self.y or "y"}
        return fl.from_summary(**names | known)


def _is_saved_model(path: Path) -> bool:
    with suppress(OSError):  # reading it as data will say what is wrong
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(64).removeprefix(codecs.BOM_UTF8)
            return path.suffix.lower() == ".json" or re.match(rb'\s*\{\s*"', start) is not None
    return False


def points(given: list[str], inputs: tuple[str, ...]) -> dict[str, Any]:
    """Columns from values such as `125`, `x=1,2,3` and `a=1,b=2`. A lone value fills its column."""
    columns: dict[str, list[str]] = {}
    for option in given:
        name = inputs[0] if len(inputs) == 1 else None
        for item in option.split(","):
            if "=" in item:
                name, _, item = item.rpartition("=")
            if name is None:
                example = ",".join(f"{column}=…" for column in inputs) or "z=1.5"
                raise BadParameter(f"name each value, as in {example}")
            columns.setdefault(name.strip(), []).append(item.strip())
    return {name: values if len(values) > 1 else values[0] for name, values in columns.items()}
