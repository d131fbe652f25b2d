"""The commands. Each fits or loads a model, asks it one question and shows the answer."""

from typing import Annotated

from typer import BadParameter, Option, Typer

from fitline.cli.groups import with_groups
from fitline.cli.options import Json, Level, Model, NewWeights, points
from fitline.cli.output import fit_record, show_tables
from fitline.render.json import as_json

app = Typer(
    help="Linear regression from the file to the decision.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
@with_groups
def fit(
    model: Model,
    level: Level = 0.95,
    anova: Annotated[
        int | None, Option(metavar="TYPE", help="Show the ANOVA by term: type 1, 2 or 3.")
    ] = None,
    json: Json = False,
) -> None:
    """Fit a model and print its summary.

    Example: `fitline fit examples/yield.csv "yield_pct ~ temperature_c"`
    """
    fitted = model.fit()
    print(as_json(fit_record(fitted, level, anova)) if json else fitted.summary(level, anova))


@app.command()
@with_groups
def predict(
    model: Model,
    at: Annotated[
        list[str] | None, Option(metavar="VALUES", help="Where: 125, or x=1,2,3, or a=1,b=2.")
    ] = None,
    new: Annotated[str | None, Option(metavar="FILE", help="A file of new rows.")] = None,
    new_sheet: Annotated[str | None, Option(metavar="NAME", help="Its sheet.")] = None,
    new_weights: NewWeights = None,
    level: Level = 0.95,
    approximate: Annotated[
        bool, Option("--approximate", help="Give ŷ ± z s for a single observation.")
    ] = False,
    json: Json = False,
) -> None:
    """Predict, with intervals for the mean and for a single observation.

    Example: `fitline predict examples/yield.csv --at 125`
    """
    if bool(at) == bool(new):
        raise BadParameter("say where to predict, with either --at or --new")
    fitted = model.fit()
    rows = model.reading.second_file(new, new_sheet) if new else points(at or [], fitted.inputs)
    show_tables(fitted.predict_blocks(rows, level, new_weights, approximate), json)
