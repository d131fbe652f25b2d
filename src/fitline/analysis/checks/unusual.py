"""Checks of single rows and of the predictors: outliers, influence and collinearity."""

import math
import re
from collections.abc import Iterator

import numpy as np

from fitline.analysis.checks.diagnostics import Diagnostics
from fitline.analysis.checks.finding import Finding, advice, outcome, skipped
from fitline.analysis.influence import about_the_mean
from fitline.estimate.estimate import Estimate
from fitline.messages import Message, listing, read_option
from fitline.numerics import Array
from fitline.numerics.distributions import t_p_value

MOST_VIF = 10


def outliers(diagnostics: Diagnostics) -> Finding:
    """The statistic is the largest studentised residual, and the p-value is Bonferroni's."""
    ols, found = diagnostics.ols, diagnostics.unusual_rows
    p_value = min(float(t_p_value(found.largest_t, ols.df_tests - 1)) * ols.n, 1)
    codes = tuple(missing_codes(diagnostics))
    if codes:
        return Finding("outliers", "warning", codes, found.largest_t, p_value)
    rows = listing(sorted(found.worst.rows) if found.outliers <= 10 else found.worst.rows, 10)
    return outcome(
        "outliers", found.outliers > 0, found.largest_t, p_value, count=found.outliers, rows=rows
    )


def missing_codes(diagnostics: Diagnostics) -> Iterator[Message]:
    """A value at one end of a column that repeats, far from the rest."""
    ols, sample = diagnostics.ols, diagnostics.sample.variables
    assert sample is not None
    columns_with: dict[float, list[str]] = {}
    for end, variable in np.argwhere(diagnostics.unusual_rows.at_extremes > 1):
        node, value = (
            ols.design.model.variables[variable],
            float((ols.low, ols.high)[end][variable]),
        )
        rest = np.unique(sample[variable][sample[variable] != value])
        if node.op != "column" or len(rest) < 3:
            continue
        gap, spread = min(abs(rest[[0, -1]] - value)), rest[-1] - rest[0]
        typical = bool(re.fullmatch(r"-?99+(\.9+)?", f"{value:.12g}")) or (
            value <= -99 and value.is_integer()
        )
        impossible = value < 0 <= rest[0] and len(rest) > 20 and gap > spread / 20
        if (typical and (gap > spread or impossible)) or gap > 100 * spread:
            columns_with.setdefault(value, []).append(node.value)
    for value, columns in columns_with.items():
        code = int(value) if value.is_integer() else value
        remedy = read_option(missing=[code])
        key = "missing_code" if diagnostics.rows.dataset.source.name else "missing_code_in_frame"
        yield advice(key, value=code, columns=listing(columns), remedy=remedy)


def conclusions_changed(diagnostics: Diagnostics) -> list[str]:
    """The terms whose significance or, if significant, sign is another without the outliers."""
    ols, line = diagnostics.ols, diagnostics.cleaned
    factor = ols.solution.factor

    def verdicts(theta: Array, errors: Array, df: float) -> Array:
        coef = factor @ ols.uncentred(theta)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.sign(coef) * (t_p_value(coef / errors, df) < 0.05))

    errors = line.sigma * np.sqrt(np.einsum("ij,ij->i", factor @ line.inverse, factor))
    changed = verdicts(ols.solution.theta, ols.std_errors(factor), ols.df_tests) != verdicts(
        line.theta, errors, line.df
    )
    changed[0] &= () not in ols.design.model.terms
    return [ols.design.names[j] for j in np.flatnonzero(changed & ols.solution.kept)]


def influence(diagnostics: Diagnostics) -> Finding:
    found = diagnostics.unusual_rows
    rows = list(found.influential.rows)
    finding = outcome(
        "influence",
        bool(rows),
        found.largest_cook,
        math.nan,
        count=len(rows),
        rows=listing(rows, 10),
    )
    if rows:
        return finding.adding("try_robust")
    return finding.adding("influence_usual") if found.largest_cook > 1 else finding


def collinearity(ols: Estimate) -> Finding:
    """Among the main effects: a power or a product always resembles its factors."""
    names = ols.design.names
    if not ols.solution.kept.all():
        tied = [names[j] for j in np.flatnonzero(ols.dependencies.any(axis=1))]
        return Finding(
            "collinearity",
            "warning",
            (advice("dependent", terms=listing(tied, 8)), advice("try_ridge")),
            math.inf,
        )
    pieces = [
        p
        for p in ols.design.structure.coding.pieces
        if sum(k for _, k in p.monomial) + len(p.dummies) == 1
    ]
    if len(pieces) < 2 or not any(piece.monomial for piece in pieces):
        return skipped("collinearity", "one_predictor")
    columns = [j for piece in pieces for j in range(piece.start, piece.start + piece.width)]
    block = about_the_mean(ols, ols.coordinates[:, columns])
    triangle = np.linalg.qr(block / np.linalg.norm(block, axis=0), mode="r")
    factors = dict(zip(columns, np.sum(np.linalg.inv(triangle) ** 2, axis=1), strict=True))
    numeric = {names[piece.start]: factors[piece.start] for piece in pieces if piece.monomial}
    high, largest = (
        [name for name, factor in numeric.items() if factor > MOST_VIF],
        float(max(numeric.values())),
    )
    finding = outcome(
        "collinearity", bool(high), largest, math.nan, terms=listing(high, 8), vif=largest
    )
    return finding.adding("try_ridge") if high else finding
