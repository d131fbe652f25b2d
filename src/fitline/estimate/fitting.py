"""From a model and a source to an estimate."""

import math
from dataclasses import dataclass

import numpy as np

from fitline.design.dataset import Dataset
from fitline.design.model import Model
from fitline.design.syntax import Node
from fitline.design.values import Reading
from fitline.errors import DataError, ModelError
from fitline.estimate.estimate import Estimate
from fitline.estimate.least_squares import least_squares
from fitline.estimate.notes import data_notes
from fitline.estimate.rows import FittedRows
from fitline.estimate.survey import settle
from fitline.estimate.whitening import independent
from fitline.sources.source import Source


@dataclass(frozen=True)
class Options:
    sigma: float | None = None
    weights: Node | None = None
    frequencies: Node | None = None

    def __post_init__(self) -> None:
        sigma = self.sigma
        if sigma is not None and not (
            isinstance(sigma, int | float | np.number) and 0 < sigma < math.inf
        ):
            raise ModelError(f"sigma is the errors' SD and must be above 0; got {sigma!r}.")


def estimate_model(model: Model, source: Source, options: Options) -> tuple[Estimate, FittedRows]:
    categories = tuple(category.column for category in model.categories)
    reading = Reading(model.variables, categories, {}, options.weights, options.frequencies)
    dataset = Dataset.open(source, reading)
    design, found = settle(model, dataset, independent)
    rows = FittedRows(dataset, design, found, independent)
    solution = least_squares(dataset, design, found.gram, independent)
    n, rank = int(found.n), len(solution.theta)
    if n < len(design.names) and rank >= n:
        raise DataError(
            f"Too few rows: the model has {len(design.names):,} coefficients, and the usable rows "
            f"number {n:,}. Add rows, drop terms, or use ridge regression."
        )
    if not rank:
        raise DataError("Every term is zero in every row, so there is nothing to fit.")
    df = n - rank
    assert found.moments is not None
    estimate = Estimate(
        design=design,
        reading=dataset.reading,
        kinds={name: source.kind(name) for name in reading.request.numbers},
        low=found.low,
        high=found.high,
        solution=solution,
        n=n,
        omitted=found.omitted,
        df_residual=df,
        df_tests=math.inf if options.sigma else df,
        sigma=float(options.sigma or (math.sqrt(solution.rss / df) if df else math.nan)),
        log_det=found.moments.log_det,
        data_notes=tuple(data_notes(rows)),
    )
    _check_representable(estimate)
    return estimate, rows


def _check_representable(estimate: Estimate) -> None:
    """Units so extreme that a result overflows, or underflows to a false zero, are refused."""
    solution = estimate.solution
    if not estimate.design.rescaled:
        return
    coef = np.abs(estimate.coef[solution.kept & (solution.coef != 0)])
    size = solution.sizes[len(solution.kept)]
    if not ((coef > 1e-305) & (coef < 1e305)).all() or not (size == 0 or 1e-135 < size < 1e150):
        raise DataError(
            "In these units a coefficient or a sum of squares is beyond what a float can hold. "
            "Rescale the columns to be nearer 1."
        )
