"""Better cross-products, by replacing weak columns with their residuals and measuring again.

Taking multiples of earlier columns from a column changes neither the span nor any residual. So for
a unit upper triangle S, the columns AS pose the same problem as A, and if T orthogonalises AS then
ST orthogonalises A. S need not be the right one, only exactly known: each pass over the data
makes AS more nearly orthogonal, and wins several digits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.numerics import Array
from fitline.numerics.exact import Fixed
from fitline.numerics.problem import Problem
from fitline.numerics.rank import RANK_TOLERANCE, Diagnosis, diagnose
from fitline.numerics.triangle import TAME_CANCELLATION


class Replacement(NamedTuple):
    """Columns to measure again, each as a combination of all the original columns."""

    columns: Array
    combinations: Array  # a row for each replaced column
    precise: bool  # whether so much cancels that float64 will not do


# A pass over the data: the cross-products of the replacements followed by the original columns.
Measure = Callable[[Replacement], Array]


class Refinement:
    """The columns AS as they now stand, and what their cross-products show."""

    def __init__(self, gram: Array, problem: Problem, measure: Measure) -> None:
        width = len(gram)
        self._problem, self._measure = problem, measure
        self._original_norms = np.sqrt(gram.diagonal())
        self._transform = np.eye(width)  # S
        self._replaced = np.zeros(width, dtype=bool)  # where S differs from the identity
        self._response_products = gram[problem.regressors :]  # [y 1]ᵀAS
        self.diagnosis = diagnose(gram, problem, np.zeros(width, dtype=bool), None)

    @property
    def settled(self) -> bool:
        """Whether no column is weak, and no replacement is built on a dependent column."""
        _, dependent, weak = self.diagnosis
        holds_dependent = self._transform[dependent].any(axis=0)
        return not (weak.any() or (holds_dependent & self._replaced & ~dependent).any())

    def improve(self) -> None:
        """Replace the weak and the dependent columns, and measure again."""
        self._replace_by_residuals()
        columns = np.flatnonzero(self._replaced)
        combinations = self._transform[:, columns].T
        # A residual Σ sᵢaᵢ is made of terms as large as Σ |sᵢ| ‖aᵢ‖. The rest cancels.
        magnitudes = np.abs(combinations) @ self._original_norms
        rss = self.diagnosis.triangle.rss[columns]
        precise = bool((rss < (magnitudes / TAME_CANCELLATION) ** 2).any())

        if precise and self._seem_dependent(columns, rss, magnitudes):
            # Float64 leaves no digit of such a residual, but it can prove that there is none.
            diagnosis, products = self._measured(Replacement(columns, combinations, precise=False))
            if diagnosis.dependent[columns].all():
                self.diagnosis, self._response_products = diagnosis, products
                return
        replacement = Replacement(columns, combinations, precise)
        self.diagnosis, self._response_products = self._measured(replacement)

    def combinations(self) -> tuple[Array, Array]:
        """Each residual as a combination of the working columns (ST), and of the raw ones."""
        last_step, shift = self.diagnosis.triangle.combinations, self._problem.shift
        if not self._replaced.any():
            return last_step, shift.apply(last_step)
        # Undoing the centring of a replacement cancels many digits, so it is done in whole numbers.
        raw_transform = shift.apply(self._transform)
        raw_transform[np.ix_(shift.rows, self._replaced)] = shift.exact_rows(
            Fixed.of(self._transform[:, self._replaced])
        )
        return self._transform @ last_step, raw_transform @ last_step

    def response_products(self) -> Array:
        """[y 1]ᵀAST: the products of y, and of the ones if given, with each residual."""
        products: Array = self._response_products @ self.diagnosis.triangle.combinations
        return products

    def _replace_by_residuals(self) -> None:
        """Column j of S becomes Stⱼ, for each weak column and each dependent regressor."""
        triangle, dependent, weak = self.diagnosis
        aliased = np.flatnonzero(dependent[: self._problem.regressors])
        chosen = weak.copy()
        chosen[aliased] = True
        self._transform[:, chosen] = self._transform @ triangle.combinations[:, chosen]
        eliminate(self._transform, aliased)
        self._replaced |= chosen

    def _seem_dependent(self, columns: Array, rss: Array, magnitudes: Array) -> bool:
        """Whether only regressors were replaced, and nothing measurable is left of any of them.

        Where centring moves more than the intercept, undoing it magnifies the errors of a
        float64 pass, so none is tried.
        """
        vanished = rss < RANK_TOLERANCE * magnitudes**2
        only_regressors = columns[-1] < self._problem.regressors
        return bool(vanished.all() and only_regressors and len(self._problem.shift.rows) <= 1)

    def _measured(self, replacement: Replacement) -> tuple[Diagnosis, Array]:
        """One pass over the data: the diagnosis of AS, and [y 1]ᵀAS."""
        measured, count = self._measure(replacement), len(replacement.columns)
        original = count + np.arange(len(self._transform))  # where A's columns are in `measured`
        current = original.copy()  # and where those of AS are
        current[replacement.columns] = np.arange(count)
        gram = measured[np.ix_(current, current)]
        diagnosis = diagnose(gram, self._problem, self.diagnosis.dependent, self._transform)
        return diagnosis, measured[np.ix_(original[self._problem.regressors :], current)]


def eliminate(combinations: Array, aliased: Array) -> None:
    """Rewrite the later combinations, in place, so that they give `aliased` columns no weight.

    An aliased column's own combination tⱼ has Atⱼ = 0 and the weight 1 on column j. So
    tₖ − tₖ[j] tⱼ is the same residual as tₖ, with the weight 0 on column j.
    """
    for j in aliased:
        combinations[:, j + 1 :] -= np.outer(combinations[:, j], combinations[j, j + 1 :])
