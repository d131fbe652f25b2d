"""What does the fit look like?"""

from dataclasses import dataclass

import polars as pl

from fitline.questions.answer import Answer
from fitline.questions.of_model import Asked, ModelQuestion
from fitline.render.plots.context import Overlay
from fitline.sources.arguments import Point


@dataclass(frozen=True)
class Plot(ModelQuestion):
    """With several predictors, the curve along one of them, with the others held."""

    solve_for: str | None = None
    at: Point | None = None
    weights: float | None = None

    def table(self, asked: Asked) -> pl.DataFrame:
        return pl.DataFrame()

    def overlay(self, answer: Answer) -> Overlay:
        return Overlay(None, self.solve_for, self.at or {}, self.weights)
