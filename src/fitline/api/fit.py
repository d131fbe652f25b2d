"""The result of a fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import polars as pl

from fitline.analysis import inference, influence
from fitline.analysis.account import account_of
from fitline.analysis.anova import anova
from fitline.analysis.checks.run import check_table, run_checks
from fitline.analysis.fitted import FittedModel
from fitline.analysis.inference import Statistics
from fitline.analysis.inverse.control import control
from fitline.analysis.inverse.curve import curve_of, solved_for
from fitline.analysis.inverse.limits import detection_limits, standards
from fitline.analysis.inverse.unknowns import calibration_table
from fitline.analysis.prediction import Predictor
from fitline.errors import audience_for
from fitline.estimate.details import Details
from fitline.estimate.estimate import Estimate
from fitline.estimate.notes import notes_on
from fitline.messages import Audience, Message
from fitline.numerics import Array
from fitline.render.checks import check_entries, check_verdict
from fitline.render.document import Paragraph
from fitline.render.files import PathLike, writing
from fitline.render.html import as_html
from fitline.render.plots.context import PlotContext, first_rows, question_of
from fitline.render.summary import summary
from fitline.render.text import as_text
from fitline.sources.inputs import lazily, like_input, open_new
from fitline.sources.memory import check_indexes
from fitline.sources.opening import is_dask
from fitline.storage import model_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fitline.render.explain.solution import Explanation


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted linear model. It is immutable; `print` shows its summary.

    Tables are Polars frames. An undefined value is null in a table and NaN elsewhere.
    """

    _model: FittedModel

    @property
    def _estimate(self) -> Estimate:
        return self._model.estimate

    @property
    def formula(self) -> str:
        """The model with its terms written out."""
        return self._estimate.design.model.formula

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return self._estimate.design.model.inputs

    @property
    def method(self) -> str:
        return self._estimate.method.name

    @property
    def terms(self) -> list[str]:
        """The coefficients' names: in the order written, main effects before interactions."""
        return list(self._estimate.design.names)

    @cached_property
    def coef(self) -> Array:
        return _read_only(self._estimate.coef)

    @cached_property
    def std_error(self) -> Array:
        return _read_only(inference.std_error(self._estimate))

    @cached_property
    def cov(self) -> Array:
        """The coefficients' covariance. For the variance of a combination, use `contrast`."""
        return _read_only(inference.covariance(self._estimate))

    @cached_property
    def statistics(self) -> Statistics:
        return inference.statistics(self._estimate)

    @property
    def details(self) -> Details:
        return self._estimate.details

    @cached_property
    def notes(self) -> tuple[Message, ...]:
        """What the user must know. `str(note)` is a sentence."""
        return tuple(notes_on(self._estimate))

    def coefficients(self, level: float = 0.95) -> pl.DataFrame:
        """`term, estimate, std_error, statistic, p_value, lower, upper`."""
        return inference.coefficients(self._estimate, level)

    def contrast(
        self, weights: Mapping[str, float], value: float = 0, level: float = 0.95
    ) -> pl.DataFrame:
        """A linear combination of coefficients, such as `{"x^2": 2}`, tested against `value`."""
        return inference.contrast(self._estimate, weights, value, level)

    def anova(self, type: int | None = None, level: float = 0.95) -> pl.DataFrame:
        """`source, df, sum_sq, mean_sq, f, p_value, f_critical`; by term for `type` 1, 2 or 3."""
        return anova(self._estimate, type, level)

    def predict(
        self, new: Any, level: float = 0.95, weights: Any = None, approximate: bool = False
    ) -> Any:
        """`fitted, std_error, mean_lower, mean_upper, lower, upper, extrapolated` for each row.

        `new` is a table or a file with the predictors' columns, or their values as an array.
        `lower` and `upper` hold a single observation; `approximate` makes them ŷ ± z s.
        `weights` are the new rows' own, where the fit's expression cannot give them.
        A pandas input is answered with pandas, and a Dask frame with a lazy Dask frame.
        """
        if is_dask(new):
            return lazily(
                partial(self.predict, level=level, weights=weights, approximate=approximate),
                new,
                weights,
            )
        check_indexes({"new": new, "weights": weights})
        source = open_new(new, self.inputs)
        table = Predictor(self._model, source, weights, level, approximate, carry=False).whole()
        return like_input(table, new)

    def predict_blocks(
        self,
        new: Any,
        level: float = 0.95,
        weights: Any = None,
        approximate: bool = False,
        carry: bool = True,
    ) -> Iterator[pl.DataFrame]:
        """`predict` a block at a time, for data of any size. `carry` keeps the input's columns."""
        source = open_new(new, self.inputs)
        predictor = Predictor(self._model, source, weights, level, approximate, carry)
        return map(predictor, predictor.blocks)

    def calibrate(
        self,
        y: Any,
        replicates: Any = 1,
        level: float = 0.95,
        interval: str = "inversion",
        mean_response: bool = False,
        weights: Any = None,
        solve_for: str | None = None,
        at: Mapping[str, Any] | None = None,
        *,
        column: str | Sequence[str] | None = None,
        sample: str | None = None,
        dilution: str | float | None = None,
    ) -> pl.DataFrame:
        """Which x gave each reading: `y, x, lower, upper, status`, a row for each piece.

        Args:
            y: One reading, many, or a table or file of unknowns, whose other columns are kept.
            replicates: How many readings each y is the mean of.
            level: Of the intervals.
            interval: `"inversion"` or `"wald"`.
            mean_response: Whether y is a true mean, with no error of its own.
            weights: The readings' weights, where the fit's expression cannot give them.
            solve_for: The predictor to find, if there are several.
            at: The other predictors' values, unless the table has them.
            column: The table's column of readings, if it is not named as the response is;
                or several, whose readings in each row are averaged.
            sample: A column of the table; readings that share its value are averaged.
            dilution: The factor by which each sample was diluted: a number, a column or
                arithmetic on columns. It adds `undiluted_x`, `undiluted_lower`, `undiluted_upper`.
        """
        return calibration_table(
            self._estimate,
            self._model,
            y,
            replicates=replicates,
            level=level,
            interval=interval,
            mean_response=mean_response,
            weights=weights,
            solve_for=solve_for,
            at=at,
            column=column,
            sample=sample,
            dilution=dilution,
        )

    def control(
        self,
        low: float | None = None,
        high: float | None = None,
        level: float = 0.95,
        weights: Any = None,
        solve_for: str | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> pl.DataFrame:
        """The x at which a single observation stays within limits: `lower, upper, extrapolated`.

        If no x will do there are no rows, and a `FitlineWarning` says what could be had.
        """
        name = solved_for(self._estimate, solve_for, at or {})
        curve = curve_of(self._estimate, name, at or {}, weights)
        return control(curve, self._model, low, high, level)

    def detection_limits(
        self, alpha: float = 0.01, beta: float | None = None, k: float = 3, replicates: int = 1
    ) -> pl.DataFrame:
        """`convention, limit, x, y` for a straight calibration line. `beta` defaults to `alpha`."""
        return detection_limits(self._estimate, alpha, beta, k, replicates)

    def standards(self) -> pl.DataFrame:
        """Each fitted row read back: `row, x, y, x_calculated, relative_error`."""
        return standards(self._estimate, self._model.checked_rows("standards()"))

    def influence(self) -> pl.DataFrame:
        """`row, fitted, residual, leverage, studentized, cooks_distance, dffits, robust_weight`.

        There is a row for each input row, null where it was left out. `studentized` is external.
        """
        return influence.influence(self._estimate, self._model.checked_rows("influence()"))

    def dfbetas(self) -> pl.DataFrame:
        """How many standard errors each row moves each coefficient. Rows are as in `influence`."""
        return influence.dfbetas(self._estimate, self._model.checked_rows("dfbetas()"))

    def vif(self) -> pl.DataFrame:
        """`term, vif`: how much collinearity inflates each coefficient's variance."""
        if self._estimate.method.has_leverage:
            return influence.vif(self._estimate)
        return influence.vif(self._model.checked_rows("vif()").baseline)

    def check(self, lang: str = "en") -> pl.DataFrame:
        """Whether the fit can be trusted: `check, statistic, p_value, status, advice`."""
        return check_table(
            run_checks(self._estimate, self._model.diagnostics()), audience_for(lang)
        )

    def check_summary(self, lang: str = "en") -> str:
        """The checks as text."""
        findings = run_checks(self._estimate, self._model.diagnostics())
        return as_text(
            [
                check_entries(findings, audience_for(lang)),
                Paragraph(check_verdict(findings, audience_for(lang))),
            ]
        )

    def plot(
        self,
        kind: str = "fit",
        ax: Any = None,
        *,
        level: float = 0.95,
        lang: str = "en",
        **question: Any,
    ) -> "Figure":
        """A Matplotlib figure.

        Args:
            kind: `fit`, `residuals`, `order`, `qq`, `influence`, `coefficients`, `robust`,
                `ridge`, `control` or `calibration`.
            ax: Axes to draw on; several, for the added-variable plots of several predictors.
            level: Of the bands.
            lang: `"en"` or `"zh"`.
            question: The arguments of `control` or `calibrate`, for those two kinds.
        """
        from fitline.render.plots.draw import drawings, figure_of

        ask = {"control": "control", "calibration": "calibrate"}.get(kind)
        context = self._context(level, lang, {ask: question} if ask else {}, question)
        return figure_of(drawings(context, kind), ax)

    def report(
        self,
        path: PathLike,
        lang: str = "en",
        *,
        level: float = 0.95,
        command: str | None = None,
        **asked: Mapping[str, Any],
    ) -> None:
        """Write one offline HTML page: the verdict, the fit, the checks and every row's fate.

        `asked` adds the answer of one of `predict`, `calibrate`, `control`, `detection_limits`
        and `standards`, named with its arguments: `control={"low": 60, "high": 75}`.
        """
        from fitline.render.report import report

        context = self._context(level, lang, asked, {})
        if "calibrate" in asked:
            context = context.also(standards=self.standards, detection_limits=self.detection_limits)
        account = account_of(self._model.checked_rows("report()")) if self._model.rows else None
        with writing(path, self._model.input_paths) as draft:
            draft.write_text(report(context, account, command), encoding="utf-8")

    def explain(
        self,
        lang: str = "en",
        decimals: int | None = None,
        at: Any = None,
        low: float | None = None,
        high: float | None = None,
        level: float = 0.95,
    ) -> "Explanation":
        """The worked solution: `str()`, `.markdown()` or `.html()`.

        Args:
            lang: `"en"` or `"zh"`.
            decimals: Carry a line's working at so many decimals, with the exact values beside.
            at: Also predict at this x, or at these values of several predictors.
            low: Also find the control window with this lower limit.
            high: Or this upper one.
            level: Of the intervals and tests.
        """
        from fitline.render.explain.solution import explain

        if self._model.rows:
            self._model.rows.check_unchanged()
        return explain(self._model, audience_for(lang), decimals, at, low, high, level)

    def save(self, path: PathLike) -> None:
        """Write the model, without its rows, as JSON that `fitline.load` opens."""
        text = model_file.dumps(self._model)
        with writing(path, self._model.input_paths) as draft:
            draft.write_text(text, encoding="utf-8")

    def summary(self, level: float = 0.95, anova: int | None = None, lang: str = "en") -> str:
        """The text that `print` shows, with a choice of level, ANOVA type and language."""
        return as_text(summary(self._estimate, level, audience_for(lang), anova))

    def _context(
        self,
        level: float,
        lang: str,
        asked: Mapping[str, Mapping[str, Any]],
        given: Mapping[str, Any],
    ) -> PlotContext:
        answerers = {
            "predict": lambda **arguments: first_rows(
                self.predict_blocks(level=level, **arguments)
            ),
            "calibrate": partial(self.calibrate, level=level),
            "control": partial(self.control, level=level),
            "detection_limits": self.detection_limits,
            "standards": self.standards,
        }
        return PlotContext(
            self._estimate,
            self._model.diagnostics(),
            level,
            audience_for(lang),
            question_of(answerers, asked, given),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A small fit's rows go with it, in the columns that it uses. A large one's do not."""
        rows = self._model.rows
        if rows is not None and rows.dataset.whole:
            return Fit, (FittedModel(self._estimate, rows),)
        return Fit, (self._model.without_rows(),)

    def __deepcopy__(self, memo: Any) -> "Fit":
        return self

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(summary(self._estimate, 0.95, Audience()))


def _read_only(values: Array) -> Array:
    values.flags.writeable = False
    return values
