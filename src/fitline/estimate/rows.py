"""The rows behind a fit, for the questions that its moments cannot answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from fitline.design.dataset import Dataset
from fitline.design.design import Design
from fitline.design.values import Values
from fitline.errors import DataError, FitlineError
from fitline.estimate.survey import Survey, survey
from fitline.estimate.whitening import Whitening

T = TypeVar("T")


@dataclass(frozen=True)
class FittedRows:
    """A small table is kept as a copy. A large one is read again, and must not have changed."""

    dataset: Dataset
    design: Design
    survey: Survey
    whitening: Whitening

    def check_unchanged(self) -> None:
        if self.dataset.whole:
            return
        try:
            again = survey(self.design.model, self.dataset, self.design, self.whitening)
        except FitlineError:
            again = None
        if again is None or not self.survey.agrees_with(again):
            raise DataError(
                f"{self.dataset.source.name or 'The data'} has changed since the fit, "
                "and this needs the rows that were fitted. Fit it again."
            )

    def fold(self, summarise: Callable[[Values], T], merge: Callable[[T, T], T]) -> T:
        return self.dataset.fold(summarise, merge, 4 * self.design.layout.slot_count)
