"""What every estimator hands on, and all that a saved model holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.design.design import Design
from fitline.design.syntax import Node
from fitline.design.values import Reading
from fitline.messages import Note
from fitline.numerics import Array
from fitline.numerics.moments import Matrix
from fitline.numerics.solve import RANK_TOLERANCE, Solution


@dataclass(frozen=True)
class Details:
    """What the method found. A field is None for the methods that have no such thing."""


@dataclass(frozen=True)
class Estimate:
    design: Design
    reading: Reading
    kinds: Mapping[str, str]  # of the numeric columns, as they were fitted
    low: Array  # each variable's range
    high: Array
    solution: Solution
    n: int
    omitted: int  # a checksum of which rows were left out
    df_residual: float
    df_tests: float  # infinite when sigma is known
    sigma: float
    log_det: float
    data_notes: tuple[Note, ...]  # the rest follow from the estimate itself
    method: str = "ols"
    details: Details = Details()

    @property
    def rank(self) -> int:
        return len(self.solution.theta)

    @property
    def sigma_known(self) -> bool:
        return math.isinf(self.df_tests)

    @property
    def testable(self) -> bool:
        """Whether there is an error variance to test against."""
        return self.sigma_known or (self.df_tests > 0 and not self.solution.exact)

    @cached_property
    def constant(self) -> Array | None:
        """A column of ones in terms of Z, if the model spans one."""
        solution, combination = self.solution, self.design.layout.constant
        if combination is None:
            return solution.constant
        working = np.zeros(len(solution.kept))
        working[list(combination)] = list(combination.values())
        if working[0] == 1 == len(combination):  # an intercept: Z's first column is its multiple
            return np.eye(1, self.rank).ravel() / float(solution.basis[0, 0])
        lost = ~solution.kept
        working -= solution.aliases @ np.linalg.solve(solution.aliases[lost], working[lost])
        coordinates: Array = np.linalg.solve(solution.basis[~lost], working[~lost])
        return coordinates

    @cached_property
    def explained(self) -> float:
        """The regression's sum of squares: about the mean, or about zero with no constant."""
        theta, constant = self.solution.theta, self.constant
        if constant is not None:
            direction = constant / np.linalg.norm(constant)
            theta = theta - direction * (direction @ theta)
        return float(theta @ theta) if self.df_regression else 0.0

    @property
    def df_regression(self) -> int:
        return self.rank - (self.constant is not None)

    @property
    def flat(self) -> bool:
        """Whether the response is constant, to rounding."""
        size = self.solution.sizes[len(self.solution.kept)]
        return bool(math.sqrt(self.explained + self.solution.rss) <= RANK_TOLERANCE * size)

    @cached_property
    def raw_norms(self) -> Array:
        """Roughly how large each uncentred column gets."""
        layout = self.design.layout
        largest = np.maximum(np.abs(self.low), np.abs(self.high)) / self.design.scales
        norms: Array = (largest[layout.factors] ** layout.powers).prod(axis=1)
        return np.where(norms > 0, norms, 1)[: len(self.solution.kept)]

    @cached_property
    def dependencies(self) -> Array:
        """The raw columns' dependencies, each column in units of its size and rounding removed."""
        shares = self.solution.raw_aliases * self.raw_norms[:, None]
        shares /= np.abs(shares).max(axis=0, initial=0)
        return np.where(np.abs(shares) > 1e-12, shares, 0)

    def to_user_units(self, per_column: Array) -> Array:
        """Coefficients of the scaled columns as the user's, null where not estimable."""
        values = per_column.T
        if self.design.rescaled:
            with np.errstate(over="ignore"):
                values = np.ldexp(values, -self.design.exponents)
        return np.where(self.solution.kept, values, np.nan).T

    @cached_property
    def coef(self) -> Array:
        return self.to_user_units(self.solution.coef)

    def noise(self, functionals: Array) -> Array:
        """For rows that act on theta, a factor of their covariance, in units of sigma."""
        return functionals

    def std_errors(self, functionals: Array) -> Array:
        noise = self.noise(functionals)
        errors: Array = np.sqrt(np.einsum("ij,ij->i", noise, noise)) * self.sigma
        return errors

    def orthonormal(self, matrix: Matrix) -> Array:
        """A block's Z, transposed."""
        return matrix.combine(self._basis_in_slots)

    @cached_property
    def _basis_in_slots(self) -> Array:
        return self.design.in_slots(self.solution.basis.T)

    @cached_property
    def new_reading(self) -> Reading:
        """How to read rows that have no response."""
        reading = self.reading
        variables = (*reading.variables[:-1], Node("number", (), "0"))
        return Reading(variables, reading.categories, reading.constants)
