"""The result of a fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from fitline.analysis import inference
from fitline.analysis.anova import anova
from fitline.analysis.inference import Statistics
from fitline.analysis.prediction import Reach, predict
from fitline.estimate.estimate import Details, Estimate
from fitline.estimate.notes import notes_on
from fitline.estimate.rows import FittedRows
from fitline.messages import Note
from fitline.numerics import Array
from fitline.render.html import as_html
from fitline.render.summary import summary
from fitline.render.text import as_text
from fitline.sources.inputs import like_input, open_new
from fitline.sources.memory import check_indexes


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted linear model. It is immutable; `print` shows its summary.

    Tables are Polars frames. An undefined value is null in a table and NaN elsewhere.
    """

    _estimate: Estimate
    _rows: FittedRows | None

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
        return self._estimate.method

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
    def notes(self) -> tuple[Note, ...]:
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
        A pandas input is answered with pandas.
        """
        check_indexes({"new": new, "weights": weights})
        return like_input(
            pl.concat(self.predict_blocks(new, level, weights, approximate, False)), new
        )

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
        return predict(self._estimate, self._reach, source, weights, level, approximate, carry)

    def summary(self, level: float = 0.95, anova: int | None = None) -> str:
        """The text that `print` shows, at another level or with the ANOVA by term."""
        return as_text(summary(self._estimate, level, anova_type=anova))

    @cached_property
    def _reach(self) -> Reach:
        return Reach(self._estimate, self._rows)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html(summary(self._estimate))


def _read_only(values: Array) -> Array:
    values.flags.writeable = False
    return values
