"""The first pass over a grouped table: which groups there are, and their sizes and ranges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitline.design.planning import sort_labels
from fitline.errors import DataError
from fitline.estimate.first_pass import DataSummary, describe, merged
from fitline.estimate.groups.runs import Key, Runs, keys_in
from fitline.formula.model import Model
from fitline.numerics import Array

MOST_GROUPS = 2_000_000


class GroupSummary(NamedTuple):
    """The last axis runs over the groups."""

    keys: list[Key]
    sums: Array  # rows, observations, mass, Σ log weight, then each variable times the mass
    low: Array
    high: Array
    whole: DataSummary

    @classmethod
    def of(cls, model: Model, by: Sequence[str], runs: Runs) -> "GroupSummary":
        values = runs.values
        variables, counts, mass = values.numbers[1:], values.frequencies, values.mass
        log_weights = 0 * runs.counts
        if values.weights is not None:
            log_weights = runs.sums(np.log(values.weights) * (1 if counts is None else counts))
        sums = [
            runs.counts,
            runs.counts if counts is None else runs.sums(counts),
            runs.counts if mass is None else runs.sums(mass),
            log_weights,
            runs.sums(variables if mass is None else variables * mass),
        ]
        low, high = (
            f.reduceat(variables, runs.starts, axis=1) if len(values) else variables
            for f in (np.minimum, np.maximum)
        )
        seen = cls(runs.keys, np.vstack(sums), low, high, describe(model, values))
        if len(values) == len(values.block):
            return seen
        # A group whose every row is left out still gets its row in the tables.
        codes, keys = keys_in([values.block.labels[name] for name in by])
        return seen._including([keys[code] for code in np.unique(codes[codes >= 0])])

    def merge(self, other: "GroupSummary") -> "GroupSummary":
        keys, sums, low, high, whole = self._including(other.keys)
        index = {key: i for i, key in enumerate(keys)}
        there = [index[key] for key in other.keys]
        sums[:, there] += other.sums
        low[:, there] = np.minimum(low[:, there], other.low)
        high[:, there] = np.maximum(high[:, there], other.high)
        return GroupSummary(keys, sums, low, high, merged(whole, other.whole))

    def ordered(self, declared: Sequence[Sequence[str]]) -> "GroupSummary":
        """By each key in turn, in the order that its column declares or else by label."""
        ranks = []
        for labels, known in zip(zip(*self.keys, strict=True), declared, strict=True):
            rank = {label: i for i, label in enumerate([*sort_labels(frozenset(labels)), *known])}
            ranks.append([rank[label] for label in labels])
        order = np.lexsort(ranks[::-1])
        keys = [self.keys[i] for i in order]
        return GroupSummary(
            keys, self.sums[:, order], self.low[:, order], self.high[:, order], self.whole
        )

    def _including(self, others: list[Key]) -> "GroupSummary":
        """A copy, with any new keys as groups of no rows."""
        keys = list(dict.fromkeys(self.keys + others))
        if len(keys) > MOST_GROUPS:
            raise DataError("too_many_groups", most=MOST_GROUPS)
        grown = (0, 0), (0, len(keys) - len(self.keys))
        return GroupSummary(
            keys,
            np.pad(self.sums, grown),
            np.pad(self.low, grown, constant_values=np.inf),
            np.pad(self.high, grown, constant_values=-np.inf),
            self.whole,
        )
