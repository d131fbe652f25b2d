"""A fit, with what its plots need, worked out once."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fitline.analysis.checks.diagnostics import Diagnostics
from fitline.analysis.checks.run import why_no_residuals
from fitline.analysis.inverse.curve import Curve, curve_of, solved_for
from fitline.errors import FitlineError, ModelError, listening
from fitline.estimate.estimate import Estimate
from fitline.estimate.whitened import Whitened
from fitline.messages import Audience, Message, listing


@dataclass(frozen=True)
class Question:
    """What was asked of the fit beyond the fit itself, and the table that answered it."""

    kind: str = ""
    answer: pl.DataFrame | None = None
    low: float | None = None
    high: float | None = None
    weights: Any = None
    solve_for: str | None = None
    at: Mapping[str, Any] = field(default_factory=dict)
    remarks: tuple[Message, ...] = ()


def question_of(
    answerers: Mapping[str, Any], asked: Mapping[str, Mapping[str, Any]], given: Mapping[str, Any]
) -> Question:
    """Ask the question, and keep what the answer warns of for the page."""
    if len(asked) > 1 or not asked.keys() <= answerers.keys():
        raise ModelError("one_question", known=listing(answerers), asked=listing(asked))
    answer = None
    remarks: list[Message] = []
    for name, given in asked.items():
        if name == "calibrate" and "y" not in given:
            raise ModelError("readings_needed")
        with listening(remarks.append):
            answer = answerers[name](**given)
    shared = {
        key: given[key] for key in ("low", "high", "solve_for", "at") if given.get(key) is not None
    }
    weights = given.get("weights") if isinstance(given.get("weights"), int | float) else None
    return Question(
        next(iter(asked), ""), answer, weights=weights, remarks=tuple(remarks), **shared
    )


def first_rows(blocks: Iterator[pl.DataFrame]) -> pl.DataFrame:
    """A page shows only the start of a long table."""
    taken = [next(blocks)]
    while sum(map(len, taken)) < 1000 and (block := next(blocks, None)) is not None:
        taken.append(block)
    return pl.concat(taken, how="vertical_relaxed")


@dataclass(frozen=True)
class PlotContext:
    estimate: Estimate
    diagnostics: Diagnostics | None
    level: float
    audience: Audience
    question: Question = field(default_factory=Question)
    further: tuple[Question, ...] = ()

    def also(self, **answerers: Any) -> "PlotContext":
        """With the answers to those of some further questions that this model can answer."""
        further = []
        for name in answerers:
            with suppress(FitlineError):
                further.append(question_of(answerers, {name: {}}, {}))
        return replace(self, further=tuple(further))

    def say(self, key: str, **values: Any) -> str:
        return self.audience.say(f"plot.{key}", **values)

    @property
    def seen(self) -> Diagnostics:
        if self.diagnostics is None:
            raise ModelError("plot_needs_rows")
        return self.diagnostics

    @cached_property
    def flagged(self) -> Whitened:
        """The outliers and the influential rows, whether or not the sample has them."""
        if why_no_residuals(self.estimate, self.seen):
            return self.seen.sample.sampled(0)
        found = self.seen.unusual_rows
        others = ~np.isin(found.influential.positions, found.worst.positions)
        return Whitened.joined([found.worst, found.influential.take(others)])

    @property
    def is_simple(self) -> bool:
        """Whether one axis can hold all the predictors."""
        model = self.estimate.design.model
        return len(model.inputs) == 1 and not model.categories

    def curve(self, estimate: Estimate | None = None) -> Curve:
        estimate, asked = estimate or self.estimate, self.question
        return curve_of(
            estimate, solved_for(estimate, asked.solve_for, asked.at), asked.at, asked.weights
        )
