"""The commands that show the working, and that try estimators out."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

import fitline as fl
from fitline.cli.commands import app
from fitline.cli.option_groups import Command, with_option_groups
from fitline.cli.options import Model, points
from fitline.cli.output import Json, Lang, Level, Out, deliver, protect
from fitline.render.files import writing


@app.command(cls=Command)
@with_option_groups
def explain(
    model: Model,
    at: Annotated[
        list[str] | None, Option(metavar="VALUES", help="Also predict here: 125, or a=1,b=2.")
    ] = None,
    low: Annotated[float | None, Option(metavar="Y", help="Also control, above this.")] = None,
    high: Annotated[float | None, Option(metavar="Y", help="Also control, below this.")] = None,
    decimals: Annotated[
        int | None, Option(metavar="N", help="Round each step, as a book does.")
    ] = None,
    level: Level = 0.95,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write it as .html, .md or .txt.")
    ] = None,
    lang: Lang = "en",
) -> None:
    """Show the worked solution, step by step.

    Example: `fitline explain examples/animal_volume.csv --at 17.6 --decimals 4 --lang zh`
    """
    ending = Path(out or "-.txt").suffix.lower()
    if ending not in (".html", ".md", ".txt"):
        raise BadParameter("end the name with .html, .md or .txt", param_hint="--out")
    protect([out], model.files)
    fitted = model.fit()
    solution = fitted.explain(
        lang, decimals, points(at, fitted.inputs) if at else None, low, high, level
    )
    if out is None:
        print(solution)
        return
    text = {".html": solution.html, ".md": solution.markdown}.get(ending, lambda: f"{solution}\n")()
    with writing(out) as draft:
        draft.write_text(text, encoding="utf-8")


def _numbers(text: str | None, option: str) -> list[float] | None:
    try:
        return None if text is None else [float(item) for item in text.split(",")]
    except ValueError:
        raise BadParameter("give numbers separated by commas", param_hint=option) from None


@app.command(cls=Command)
@with_option_groups
def simulate(
    model: Model,
    x_values: Annotated[
        str | None, Option(metavar="X,X,…", help="The x to use, in place of DATA.")
    ] = None,
    coef: Annotated[
        str | None, Option(metavar="A,B,…", help="True coefficients; else the fit's.")
    ] = None,
    methods: Annotated[
        str,
        Option(
            metavar="A,B,…", help="Of ols, gls, wls, ar1, ridge, modified, huber, mm, hc3, hac."
        ),
    ] = "ols,huber",
    errors: Annotated[
        str | None, Option(metavar="KIND", help="normal, heavy, unequal or ar1.")
    ] = None,
    outlier: Annotated[str | None, Option(metavar="ROW,SHIFT", help="Shift one row's y.")] = None,
    outlier_share: Annotated[float, Option(help="The share of rows to shift.")] = 0.0,
    outlier_size: Annotated[float, Option(help="By how many SDs.")] = 10.0,
    replications: Annotated[int, Option(metavar="N", help="How many data sets to draw.")] = 1000,
    level: Level = 0.95,
    json: Json = False,
    out: Out = None,
) -> None:
    """Compare estimators on simulated data. Here --sigma, --rho and --seed describe the errors.

    Example: `fitline simulate examples/simulation.csv --outlier 4,10 --methods ols,modified`
    """
    protect([out], model.files)
    rho, seed, sigma = model.estimator.rho, model.estimator.seed, model.sigma
    model.estimator.rho = model.estimator.seed = model.sigma = None
    table = fl.simulate(
        None if x_values and model.data is None else model.fit(),
        x=_numbers(x_values, "--x-values"),
        coef=_numbers(coef, "--coef"),
        sigma=sigma,
        errors=errors,
        rho=rho,
        outlier=_numbers(outlier, "--outlier"),  # type: ignore[arg-type]
        outlier_share=outlier_share,
        outlier_size=outlier_size,
        methods=[name.strip() for name in methods.split(",")],
        replications=replications,
        level=level,
        seed=seed or 0,
    )
    deliver([table], json, out)
