"""The commands. Each fits or loads a model, asks it one question and shows the answer."""

from typing import Annotated

from typer import BadParameter, Option, Typer

import fitline as fl
from fitline.cli.groups import with_groups
from fitline.cli.options import Held, Level, Model, NewSheet, NewWeights, SolveFor, points
from fitline.cli.output import Output, fit_record, protect, tell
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
    output: Output,
    level: Level = 0.95,
    anova: Annotated[
        int | None, Option(metavar="TYPE", help="Show the ANOVA by term: type 1, 2 or 3.")
    ] = None,
    save: Annotated[str | None, Option(metavar="MODEL", help="Save the model as JSON.")] = None,
) -> None:
    """Fit a model and print its summary.

    Example: `fitline fit examples/yield.csv "yield_pct ~ temperature_c"`
    """
    protect([save, output.out], model.files)
    fitted = model.fit()
    shown = (
        as_json(fit_record(fitted, level, anova)) if output.json else fitted.summary(level, anova)
    )
    if output.out:
        fl.export(fitted.coefficients(level), output.out)
    if save:
        fitted.save(save)
    print(shown)


def _asked(model: Model) -> fl.Fit:
    """A fit whose summary is not shown still owes the user its notes."""
    fitted = model.fit()
    for note in fitted.notes:
        tell(f"Note: {note}")
    return fitted


@app.command()
@with_groups
def predict(
    model: Model,
    output: Output,
    at: Annotated[
        list[str] | None, Option(metavar="VALUES", help="Where: 125, or x=1,2,3, or a=1,b=2.")
    ] = None,
    new: Annotated[str | None, Option(metavar="FILE", help="A file of new rows.")] = None,
    new_sheet: NewSheet = None,
    new_weights: NewWeights = None,
    level: Level = 0.95,
    approximate: Annotated[
        bool, Option("--approximate", help="Give ŷ ± z s for a single observation.")
    ] = False,
) -> None:
    """Predict, with intervals for the mean and for a single observation.

    Example: `fitline predict examples/yield.csv --at 125`
    """
    if bool(at) == bool(new or new_sheet):
        raise BadParameter("say where to predict, with either --at or --new")
    fitted = _asked(model)
    rows = (
        points(at, fitted.inputs) if at else model.reading.second_file(new or model.data, new_sheet)
    )
    output.deliver(
        fitted.predict_blocks(rows, level, new_weights, approximate), [*model.files, new]
    )


@app.command()
@with_groups
def calibrate(
    model: Model,
    output: Output,
    reading: Annotated[
        list[float] | None, Option(metavar="Y", help="A reading; repeat for more.")
    ] = None,
    new: Annotated[
        str | None, Option("--new", "--unknowns", metavar="FILE", help="A file of unknowns.")
    ] = None,
    new_sheet: NewSheet = None,
    column: Annotated[str | None, Option(metavar="COL", help="Its column of readings.")] = None,
    sample: Annotated[
        str | None, Option(metavar="COL", help="Average the readings that share this column.")
    ] = None,
    replicates: Annotated[int, Option(metavar="M", help="Readings behind each y.")] = 1,
    interval: Annotated[str, Option(metavar="KIND", help="inversion or wald.")] = "inversion",
    mean_response: Annotated[
        bool, Option("--mean-response", help="y is a true mean, with no error.")
    ] = False,
    new_weights: NewWeights = None,
    solve_for: SolveFor = None,
    at: Held = None,
    level: Level = 0.95,
) -> None:
    """Find the x that gave each reading.

    Example: `fitline calibrate examples/standards.csv --reading 0.42`
    """
    if bool(reading) == bool(new or new_sheet):
        raise BadParameter("give the readings with either --reading or --new")
    table = _asked(model).calibrate(
        reading or model.reading.second_file(new or model.data, new_sheet),
        replicates,
        level,
        interval,
        mean_response,
        new_weights,
        solve_for,
        points(at or [], ()),
        column=column,
        sample=sample,
    )
    output.deliver([table], [*model.files, new])


@app.command()
@with_groups
def control(
    model: Model,
    output: Output,
    low: Annotated[float | None, Option(metavar="Y", help="The lower limit.")] = None,
    high: Annotated[float | None, Option(metavar="Y", help="The upper limit.")] = None,
    new_weights: NewWeights = None,
    solve_for: SolveFor = None,
    at: Held = None,
    level: Level = 0.95,
) -> None:
    """Find the x that keeps the response within limits.

    Example: `fitline control examples/yield.csv --low 60 --high 75`
    """
    if low is None and high is None:
        raise BadParameter("give --low, --high or both")
    table = _asked(model).control(low, high, level, new_weights, solve_for, points(at or [], ()))
    output.deliver([table], model.files)


@app.command()
@with_groups
def limits(
    model: Model,
    output: Output,
    alpha: Annotated[float, Option(help="The risk of a false positive.")] = 0.01,
    beta: Annotated[float | None, Option(help="Of a false negative; alpha by default.")] = None,
    k: Annotated[
        float, Option("--k", "-k", help="1/k is the relative uncertainty to quantify.")
    ] = 3,
    replicates: Annotated[int, Option(metavar="M", help="Readings of each sample.")] = 1,
) -> None:
    """Give the decision, detection and quantification limits, by three conventions.

    Example: `fitline limits examples/standards.csv`
    """
    output.deliver([_asked(model).detection_limits(alpha, beta, k, replicates)], model.files)


@app.command()
@with_groups
def standards(model: Model, output: Output) -> None:
    """Read each standard back through the curve.

    Example: `fitline standards examples/standards.csv`
    """
    output.deliver([_asked(model).standards()], model.files)
