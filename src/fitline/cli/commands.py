"""The commands. Each fits or loads a model, asks it one question and shows the answer."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option, Typer

import fitline as fl
from fitline.cli.option_groups import Command, with_option_groups
from fitline.cli.options import (
    By,
    Estimator,
    Held,
    Model,
    NewSheet,
    NewWeights,
    Reading,
    SolveFor,
    points,
)
from fitline.cli.output import Json, Out, Output, deliver, fit_record, protect, save_figure, tell
from fitline.storage.plain_json import as_json

app = Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fitline {version('fitline')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Linear regression from the file to the decision.

    Example: `fitline fit examples/yield.csv`
    """


@app.command(cls=Command)
@with_option_groups
def fit(
    model: Model,
    output: Output,
    anova: Annotated[
        int | None, Option(metavar="TYPE", help="Show the ANOVA by term: type 1, 2 or 3.")
    ] = None,
    save: Annotated[str | None, Option(metavar="MODEL", help="Save the model as JSON.")] = None,
    by: By = None,
) -> None:
    """Fit a model and print its summary.

    Example: `fitline fit examples/yield.csv "yield_pct ~ temperature_c"`
    """
    output.protect(model.files, save)
    if by:
        if save or anova or output.plot:
            raise BadParameter("--by does not go with --save, --anova or --plot; try --report")
        output.deliver_groups(model.fit_groups(by))
        return
    fitted, asked = model.fit(), (output.level, anova, output.lang)
    shown = as_json(fit_record(fitted, *asked)) if output.json else fitted.summary(*asked)
    output.write_pages(fitted, "robust" if fitted.details.scale is not None else "fit")
    if output.out:
        fl.export(fitted.coefficients(output.level), output.out)
    if save:
        fitted.save(save)
    print(shown)


def _asked(model: Model, output: Output, new: str | None = None) -> fl.Fit:
    """A fit whose summary is not shown still owes the user its notes."""
    output.protect([*model.files, new])
    fitted = model.fit()
    for note in fitted.notes:
        tell(note.text(output.lang))
    return fitted


@app.command(cls=Command)
@with_option_groups
def check(model: Model, output: Output) -> None:
    """Check whether the fit can be trusted, and say what to try next.

    Example: `fitline check examples/simulation.csv`
    """
    fitted = _asked(model, output)
    output.write_pages(fitted, "residuals")
    if output.json or output.out:
        output.deliver([fitted.check(output.lang)])
    else:
        print(fitted.check_summary(output.lang))


@app.command(cls=Command)
@with_option_groups
def compare(
    data: Annotated[str, Argument(metavar="DATA", help="The file with the table.")],
    formulas: Annotated[list[str], Argument(metavar="FORMULA...", help="One for each model.")],
    estimator: Estimator,
    reading: Reading,
    json: Json = False,
    out: Out = None,
) -> None:
    """Put models side by side, each with its F test against the one before it.

    Example: `fitline compare examples/yield.csv "yield_pct ~ 1" "yield_pct ~ temperature_c"`
    """
    protect([out], [data, estimator.error_cov])
    fits = [fl.fit(formula, reading.file(data), **estimator.arguments()) for formula in formulas]
    for text in dict.fromkeys(str(note) for fitted in fits for note in fitted.notes):
        tell(text)
    deliver([fl.compare(*fits)], json, out)


@app.command(cls=Command)
@with_option_groups
def scatter(
    data: Annotated[str, Argument(metavar="DATA", help="The file with the table.")],
    reading: Reading,
    y: Annotated[str | None, Option("-y", metavar="COL", help="The response.")] = None,
    x: Annotated[
        list[str] | None, Option("-x", metavar="COL", help="A predictor; repeat for more.")
    ] = None,
    plot: Annotated[
        str, Option("--plot", "--out", metavar="FILE", help="A .png, .svg or .pdf to write.")
    ] = "scatter.png",
) -> None:
    """Draw y against each x with a smoother, before choosing a model.

    Example: `fitline scatter examples/free_fall.csv --plot shape.png`
    """
    protect([plot], [data])
    save_figure(fl.scatter(reading.file(data), y, x), plot)
    tell(f"Wrote {plot}.")


@app.command(cls=Command)
@with_option_groups
def predict(
    model: Model,
    output: Output,
    at: Annotated[
        list[str] | None, Option(metavar="VALUES", help="Where: 125, or x=1,2,3, or a=1,b=2.")
    ] = None,
    new: Annotated[str | None, Option(metavar="FILE", help="A file of new rows.")] = None,
    new_sheet: NewSheet = None,
    new_weights: NewWeights = None,
    approximate: Annotated[
        bool, Option("--approximate", help="Give ŷ ± z s for a single observation.")
    ] = False,
    by: By = None,
) -> None:
    """Predict, with intervals for the mean and for a single observation.

    Example: `fitline predict examples/yield.csv --at 125`
    """
    if bool(at) == bool(new or new_sheet):
        raise BadParameter("say where to predict, with either --at or --new")
    if by and (output.report or output.plot):
        raise BadParameter("with --by, only fit writes a report")
    output.protect([*model.files, new])
    fitted = model.fit_groups(by) if by else _asked(model, output, new)
    rows = (
        points(at, fitted.inputs) if at else model.reading.second_file(new or model.data, new_sheet)
    )
    asked: dict[str, Any] = {"new": rows, "weights": new_weights, "approximate": approximate}
    if isinstance(fitted, fl.Fit):
        output.write_pages(fitted, predict=asked)
    output.deliver(fitted.predict_blocks(level=output.level, **asked))


@app.command(cls=Command)
@with_option_groups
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
    column: Annotated[
        list[str] | None, Option(metavar="COL", help="Its readings; repeat for replicates.")
    ] = None,
    dilution: Annotated[
        str | None, Option(metavar="COL", help="The dilution factor: a column or a number.")
    ] = None,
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
) -> None:
    """Find the x that gave each reading.

    Example: `fitline calibrate examples/standards.csv --reading 0.42`
    """
    if bool(reading) == bool(new or new_sheet):
        raise BadParameter("give the readings with either --reading or --new")
    fitted = _asked(model, output, new)
    asked: dict[str, Any] = {
        "y": reading or model.reading.second_file(new or model.data, new_sheet),
        "replicates": replicates,
        "interval": interval,
        "mean_response": mean_response,
        "weights": new_weights,
        "solve_for": solve_for,
        "at": points(at or [], ()),
        "column": column,
        "sample": sample,
        "dilution": dilution,
    }
    output.write_pages(fitted, "calibration", calibrate=asked)
    output.deliver([fitted.calibrate(level=output.level, **asked)])


@app.command(cls=Command)
@with_option_groups
def control(
    model: Model,
    output: Output,
    low: Annotated[float | None, Option(metavar="Y", help="The lower limit.")] = None,
    high: Annotated[float | None, Option(metavar="Y", help="The upper limit.")] = None,
    new_weights: NewWeights = None,
    solve_for: SolveFor = None,
    at: Held = None,
) -> None:
    """Find the x that keeps the response within limits.

    Example: `fitline control examples/yield.csv --low 60 --high 75`
    """
    if low is None and high is None:
        raise BadParameter("give --low, --high or both")
    fitted = _asked(model, output)
    asked: dict[str, Any] = {"low": low, "high": high, "weights": new_weights}
    asked |= {"solve_for": solve_for, "at": points(at or [], ())}
    output.write_pages(fitted, "control", control=asked)
    output.deliver([fitted.control(level=output.level, **asked)])


@app.command(cls=Command)
@with_option_groups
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
    fitted = _asked(model, output)
    asked: dict[str, Any] = {"alpha": alpha, "beta": beta, "k": k, "replicates": replicates}
    output.write_pages(fitted, detection_limits=asked)
    output.deliver([fitted.detection_limits(**asked)])


@app.command(cls=Command)
@with_option_groups
def standards(model: Model, output: Output) -> None:
    """Read each standard back through the curve.

    Example: `fitline standards examples/standards.csv`
    """
    fitted = _asked(model, output)
    output.write_pages(fitted, standards={})
    output.deliver([fitted.standards()])
