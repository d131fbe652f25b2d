"""The rows behind a fit, for the questions that its moments cannot answer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fitline.design.dataset import Dataset
from fitline.design.design import Design
from fitline.design.values import Values
from fitline.errors import DataError, FitlineError
from fitline.estimate.estimate import Estimate
from fitline.estimate.survey import Survey, survey
from fitline.estimate.whitening import Whitening
from fitline.numerics import Array
from fitline.numerics.summaries import counted
from fitline.sources.block import Labels, as_array

T = TypeVar("T")


# Where 1 − leverage is under this, what divides by it is undefined.
FULL_LEVERAGE = 1e-10


@dataclass(frozen=True)
class Whitened:
    """A block in the orthonormal basis, each row times the root of its weight."""

    z: Array  # transposed
    y: Array  # less its centre
    frequencies: Array | None
    positions: range | Array
    rows: range | Array  # as the user numbers them
    typical_root_weight: float = 1.0
    keys: tuple[Labels, ...] = ()

    @classmethod
    def of(cls, estimate: Estimate, values: Values) -> "Whitened":
        design, block = estimate.design, values.block
        matrix = design.matrix(values)
        z, y = estimate.orthonormal(matrix), matrix.dense[len(design.centres)] * design.scales[-1]
        typical = 1.0
        if values.weights is not None and len(values):
            roots = np.sqrt(values.weights)
            z *= roots
            y *= roots
            typical = float(np.median(roots[:: len(roots) // 100 + 1]))
        where = (
            n if values.index is None else values.pick(n) for n in (block.positions, block.rows)
        )
        counts = None if values.frequencies is None else values.frequencies.copy()
        return cls(
            z,
            y,
            counts,
            next(where),
            next(where),
            typical,
            tuple(values.labels[len(design.levels) :]),
        )

    @classmethod
    def joined(cls, parts: Sequence["Whitened"]) -> "Whitened":
        if len(parts) == 1:
            return parts[0]
        counts = [part.frequencies for part in parts if part.frequencies is not None]
        return cls(
            np.hstack([part.z for part in parts]),
            np.hstack([part.y for part in parts]),
            np.hstack(counts) if counts else None,
            np.hstack([as_array(part.positions) for part in parts]),
            np.hstack([as_array(part.rows) for part in parts]),
            min(part.typical_root_weight for part in parts if len(part.y) or part is parts[-1]),
        )

    def take(self, chosen: Array) -> "Whitened":
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Whitened(
            self.z.take(chosen, axis=1),
            self.y[chosen],
            None if self.frequencies is None else self.frequencies[chosen],
            as_array(self.positions)[chosen],
            as_array(self.rows)[chosen],
            self.typical_root_weight,
        )

    def residuals(self, theta: Array) -> Array:
        residuals: Array = self.y - np.dot(theta, self.z)
        return residuals

    def leverage(self) -> Array:
        """Of one observation of each row."""
        leverage: Array = np.einsum("ij,ij->j", self.z, self.z)
        return leverage

    def total(self, per_row: Array | None = None) -> float:
        return counted(per_row, self.frequencies, len(self.y))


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
        return self.dataset.fold(summarise, merge, 2 * self.design.layout.slot_count)

    def each(self) -> Iterator[Values]:
        return self.dataset.each(2 * self.design.layout.slot_count)

    def fold_whitened(
        self, estimate: Estimate, summarise: Callable[[Whitened], T], merge: Callable[[T, T], T]
    ) -> T:
        return self.fold(lambda values: summarise(Whitened.of(estimate, values)), merge)
