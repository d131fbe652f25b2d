"""Which variables can be centred inside which columns, and how to undo it.

(x − c)² differs from x² by multiples of x and 1. If the model holds those too, centring changes
only the coefficients, by a known map, and removes the collinearity that an offset brings.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from math import comb, prod
from typing import NamedTuple

import numpy as np

from fitline.design.coding import Coding, Levels, Monomial, Piece
from fitline.formula.model import Model
from fitline.numerics import Array
from fitline.numerics.exact import Fixed, Shift

Product = tuple[tuple[int, int, bool], ...]  # (variable, power, whether centred)

_MOST_LOWER_TERMS = 4096


class _Entry(NamedTuple):
    """A working column holds a raw one `times` Π (−centre)^power."""

    raw: int
    working: int
    times: int
    centres: Monomial


class Structure:
    """The structure of a design, which no value in the data changes.

    A block is held as a row of ones, the variables, any `products` of them, and then indicator
    columns. `slots` says where in that each column is: the model's, y, and last the ones again
    if no combination of terms is constant by construction.
    """

    def __init__(self, model: Model, levels: Levels) -> None:
        self.coding = coding = Coding(model, levels)
        count = len(model.variables)
        self.constant = coding.express((), {})
        self._entries = [
            _Entry(raw, coding.width, times, ((count - 1, 1),))
            for raw, times in (self.constant or {}).items()
        ]
        within = [self._centre(piece) for piece in coding.pieces]
        self.centred = np.zeros(count, dtype=bool)
        self.centred[[v for chosen in within for v in chosen]] = True
        self.centred[-1] = self.constant is not None
        recipes = [
            tuple((v, k, v in chosen or not self.centred[v]) for v, k in piece.monomial)
            for piece, chosen in zip(coding.pieces, within, strict=True)
        ]
        rows: dict[Product, int] = {(): 0} | {((v, 1, True),): v + 1 for v in range(count)}
        self.carriers = [rows.setdefault(recipe, len(rows)) for recipe in recipes]
        self.products = list(rows)[count + 1 :]
        self.dense_rows = len(rows)

        slots: list[int] = []
        free = len(rows)
        for piece, carrier in zip(coding.pieces, self.carriers, strict=True):
            slots += range(free, free + piece.width) if piece.dummies else [carrier]
            free += piece.width if piece.dummies else 0
        self.slots = np.array(slots + [count] + ([0] if self.constant is None else []))
        self.slot_count = free

        by_column = [
            r for r, piece in zip(recipes, coding.pieces, strict=True) for _ in range(piece.width)
        ]
        by_column += [((count - 1, 1, True),), ()][: len(self.slots) - coding.width]
        # For each column, its variables and their powers, padded with powers of 0.
        most = max(map(len, by_column))
        padded = np.array(
            [(*recipe, *[(0, 0, False)] * (most - len(recipe))) for recipe in by_column]
        )
        self.factors, self.powers = padded[..., 0], padded[..., 1]
        self.degree = int(self.powers.sum(axis=1).max())
        self.centred_in = [[v for v, _, on in recipe if on] for recipe in by_column]
        self.always_centred = np.ones(count, dtype=bool)
        self.always_centred[[v for recipe in recipes for v, _, on in recipe if not on]] = False

        self._shifted = {raw: i for i, raw in enumerate(sorted({e.raw for e in self._entries}))}
        # The solve needs each column after those that centring mixes into it.
        self.order: Array | None = None
        if any(entry.raw > entry.working for entry in self._entries):
            self.order = np.argsort(self.powers[: coding.width].sum(axis=1), kind="stable")

    def shift(self, centres: Array) -> Shift:
        ratios = [centre.as_integer_ratio() for centre in centres.tolist()]
        bits = max(below.bit_length() for _, below in ratios) * self.degree
        entries = np.zeros((len(self._shifted), len(self.slots)), dtype=object)
        for raw, working, times, powers in self._entries:
            value = times << bits
            for v, k in powers:
                value = value * (-ratios[v][0]) ** k >> (ratios[v][1].bit_length() - 1) * k
            entries[self._shifted[raw], working] += value
        return Shift(np.array(list(self._shifted), dtype=int), Fixed(entries, bits))

    def shifts(self, centres: Array) -> Array:
        """In floats, for many sets of centres: a whole matrix for each column of `centres`."""
        matrices = np.tile(np.eye(len(self.slots)), (centres.shape[1], 1, 1))
        for raw, working, times, powers in self._entries:
            matrices[:, raw, working] += times * np.prod(
                [(-centres[v]) ** k for v, k in powers], axis=0
            )
        return matrices

    def _centre(self, piece: Piece) -> frozenset[int]:
        """Centre as many of a piece's variables as the model's lower terms allow."""
        chosen: frozenset[int] = frozenset()
        entries: list[_Entry] = []
        for variable, _ in piece.monomial:
            attempt = self._expand(piece, chosen | {variable})
            if attempt is not None:
                chosen, entries = chosen | {variable}, attempt
        self._entries += entries
        return chosen

    def _expand(self, piece: Piece, centred: frozenset[int]) -> list[_Entry] | None:
        if prod(k + 1 for v, k in piece.monomial if v in centred) > _MOST_LOWER_TERMS:
            return None
        entries = []
        for lower, times, centres in _binomial(piece.monomial, centred):
            for offset, cell in enumerate(piece.cells()):
                combination = self.coding.express(lower, cell)
                if combination is None:
                    return None
                entries += [
                    _Entry(raw, piece.start + offset, times * weight, centres)
                    for raw, weight in combination.items()
                ]
        return entries


def _binomial(
    monomial: Monomial, centred: frozenset[int]
) -> Iterator[tuple[Monomial, int, Monomial]]:
    """The lower terms of Π (x − c)^k: what is left of the xs, the count, and the powers of −c."""
    for taken in product(*(range(k + 1 if v in centred else 1) for v, k in monomial)):
        parts = [(v, k, j) for (v, k), j in zip(monomial, taken, strict=True)]
        if any(taken):
            yield (
                tuple((v, k - j) for v, k, j in parts if j < k),
                prod(comb(k, j) for _, k, j in parts),
                tuple((v, j) for v, _, j in parts if j),
            )


@lru_cache(maxsize=32)
def structure_of(model: Model, levels: Levels) -> Structure:
    return Structure(model, levels)
