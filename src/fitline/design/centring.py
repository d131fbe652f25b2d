"""Which variables can be centred inside which columns, and how to undo it.

(x − c)² = x² − 2c·x + c²·1. If the model holds x and 1 too, centring changes only the
coefficients, by a known map, and removes the collinearity that an offset brings. In general a
working column is its raw column plus the lower terms of the binomial expansion.
"""

from collections.abc import Iterator
from itertools import product
from math import comb, prod
from typing import NamedTuple

import numpy as np

from fitline.design.coding import Coding, Monomial, Piece
from fitline.numerics import Array
from fitline.numerics.exact import Fixed, Shift

_MOST_LOWER_TERMS = 4096


class LowerTerm(NamedTuple):
    """Working column `working` holds raw column `raw`, times `multiple` × Π (−centre)^power."""

    raw: int
    working: int
    multiple: int
    centre_powers: Monomial


class Centring:
    """What is centred in a model, whatever the centres turn out to be.

    `constant` is the combination of the columns that is a column of ones, if there is one.
    """

    def __init__(self, coding: Coding, constant: dict[int, int] | None) -> None:
        self.in_piece: list[frozenset[int]] = []  # the variables centred in each of the pieces
        self.lower_terms = _of_response(coding, constant)
        for piece in coding.pieces:
            variables, lower_terms = _centre_most(coding, piece)
            self.in_piece.append(variables)
            self.lower_terms += lower_terms
        # A shift has a row only for each raw column that is some column's lower term.
        raw_columns = sorted({term.raw for term in self.lower_terms})
        self._row_of = {raw: row for row, raw in enumerate(raw_columns)}

    @property
    def mixes_in_later_columns(self) -> bool:
        """Whether a column comes before one of its lower terms, as in y ~ x^2 + x."""
        return any(term.raw > term.working for term in self.lower_terms)

    def exact_shift(self, centres: Array, width: int, degree: int) -> Shift:
        """The map from working coefficients to raw ones, in whole numbers.

        A float is a whole number over a power of two, so a product of up to `degree` centres is
        a whole number over 2**bits.
        """
        ratios = [centre.as_integer_ratio() for centre in centres.tolist()]
        bits = max(denominator.bit_length() for _, denominator in ratios) * degree
        entries = np.zeros((len(self._row_of), width), dtype=object)
        for raw, working, multiple, centre_powers in self.lower_terms:
            value = multiple << bits
            for variable, power in centre_powers:
                numerator, denominator = ratios[variable]
                value = value * (-numerator) ** power >> (denominator.bit_length() - 1) * power
            entries[self._row_of[raw], working] += value
        return Shift(np.array(list(self._row_of), dtype=int), Fixed(entries, bits))

    def float_shifts(self, centres: Array, width: int) -> Array:
        """The same in floats, as a whole matrix for each column of `centres`."""
        matrices = np.tile(np.eye(width), (centres.shape[1], 1, 1))
        for raw, working, multiple, centre_powers in self.lower_terms:
            factors = [(-centres[variable]) ** power for variable, power in centre_powers]
            matrices[:, raw, working] += multiple * np.prod(factors, axis=0)
        return matrices


def _of_response(coding: Coding, constant: dict[int, int] | None) -> list[LowerTerm]:
    """y − c = y − c·1, so y is centred if the columns span the ones. It follows those columns."""
    response = len(coding.model.variables) - 1
    return [
        LowerTerm(raw, coding.width, multiple, ((response, 1),))
        for raw, multiple in (constant or {}).items()
    ]


def _centre_most(coding: Coding, piece: Piece) -> tuple[frozenset[int], list[LowerTerm]]:
    """Centre each of a piece's variables in turn, if the model holds the lower terms needed."""
    centred: frozenset[int] = frozenset()
    lower_terms: list[LowerTerm] = []
    for variable, _ in piece.monomial:
        attempt = _lower_terms(coding, piece, centred | {variable})
        if attempt is not None:
            centred, lower_terms = centred | {variable}, attempt
    return centred, lower_terms


def _lower_terms(coding: Coding, piece: Piece, centred: frozenset[int]) -> list[LowerTerm] | None:
    """What centring adds to a piece's columns, or None if the model does not span all of it."""
    expansion_size = prod(power + 1 for variable, power in piece.monomial if variable in centred)
    if expansion_size > _MOST_LOWER_TERMS:
        return None
    lower_terms = []
    for monomial, multiple, centre_powers in _binomial_expansion(piece.monomial, centred):
        for working, cell in enumerate(piece.cells(), piece.start):
            combination = coding.express(monomial, cell)
            if combination is None:
                return None
            lower_terms += [
                LowerTerm(raw, working, multiple * weight, centre_powers)
                for raw, weight in combination.items()
            ]
    return lower_terms


def _binomial_expansion(
    monomial: Monomial, centred: frozenset[int]
) -> Iterator[tuple[Monomial, int, Monomial]]:
    """The terms of Π (x − c)^k = Π Σⱼ C(k, j) x^(k − j) (−c)^j, but for the leading one.

    Each is the powers of the xs, the product of the C(k, j), and the powers of the −cs.
    """
    choices = (range(k + 1 if variable in centred else 1) for variable, k in monomial)
    for js in product(*choices):
        if any(js):
            factors = [(variable, k, j) for (variable, k), j in zip(monomial, js, strict=True)]
            yield (
                tuple((variable, k - j) for variable, k, j in factors if j < k),
                prod(comb(k, j) for _, k, j in factors),
                tuple((variable, j) for variable, _, j in factors if j),
            )
