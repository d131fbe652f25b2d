"""Models side by side."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from fitline.analysis.fitted import FittedModel
from fitline.analysis.inference import joint_test, statistics
from fitline.analysis.tables import table_of_rows
from fitline.errors import DataError, warn
from fitline.estimate.estimate import Estimate
from fitline.messages import note
from fitline.numerics import Array
from fitline.numerics.moments import dense_gram

_SHOWN = ("rss", "sigma", "r_squared", "adj_r_squared", "aic", "bic")


def compare(models: Sequence[FittedModel]) -> pl.DataFrame:
    """Each model is tested against the one before it, where one of the two holds the other."""
    estimates = [model.estimate for model in models]
    if len({(e.design.model.response, e.n, e.omitted) for e in estimates}) > 1:
        warn(note("incomparable"))
    rows = []
    for index, estimate in enumerate(estimates):
        found = statistics(estimate)
        test = _nested_test(models, *models[index - 1 : index + 1]) if index else (math.nan,) * 3
        shown = [getattr(found, name) for name in _SHOWN]
        rows.append((estimate.design.model.formula, found.n, found.df_residual, *shown, *test))
    schema = {"model": str, "n": int, "df_residual": float} | dict.fromkeys(_SHOWN, float)
    return table_of_rows(schema | {"df": int, "f": float, "p_value": float}, rows)


def _nested_test(
    models: Sequence[FittedModel], a: FittedModel, b: FittedModel
) -> tuple[float, ...]:
    small, large = sorted((a, b), key=lambda model: model.estimate.rank)
    df = large.estimate.rank - small.estimate.rank
    if not df or not _holds(large, small):
        return (math.nan,) * 3
    # As in R, the error variance comes from the largest model that holds the two.
    widest = max(
        (model.estimate for model in models if model is large or _holds(model, large)),
        key=lambda estimate: estimate.rank,
    )
    gain = max(small.estimate.solution.rss - large.estimate.solution.rss, 0)
    return df, *joint_test(widest, gain, df)


def _holds(large: FittedModel, small: FittedModel) -> bool:
    if not _same_rows(large.estimate, small.estimate):
        return False
    if large.rows and small.rows:
        with suppress(DataError):  # the rows may be gone
            return _spans(large, small)
    return _holds_terms(large.estimate, small.estimate)


def _same_rows(a: Estimate, b: Estimate) -> bool:
    return (
        (a.n, a.omitted, a.low[-1], a.high[-1]) == (b.n, b.omitted, b.low[-1], b.high[-1])
        and all(e.ols is None and e.cov_factor is None for e in (a, b))  # else RSS is no test
        and (a.error_model, a.details.rho) == (b.error_model, b.details.rho)
        and a.sigma_known == b.sigma_known
        and (not a.sigma_known or a.sigma == b.sigma)
        and math.isclose(a.log_det, b.log_det, rel_tol=1e-10, abs_tol=1e-10)
    )


def _spans(large: FittedModel, small: FittedModel) -> bool:
    """Whether, row for row, y is the same and the small model's columns add nothing."""
    gram = np.zeros((large.estimate.rank + small.estimate.rank,) * 2)
    left, right = _columns(large), _columns(small)
    a = b = np.empty((0, 0))
    while True:
        a, b = (held if held.size else next(more, held) for held, more in ((a, left), (b, right)))
        if not (length := min(a.shape[1], b.shape[1])):
            break
        if not np.array_equal(a[0, :length], b[0, :length]):
            return False
        gram += dense_gram(np.vstack([a[1:, :length], b[1:, :length]]))
        a, b = a[:, length:], b[:, length:]
    rank = large.estimate.rank
    shared = gram[rank:, :rank] @ np.linalg.solve(gram[:rank, :rank], gram[:rank, rank:])
    return bool(np.trace(shared) > (1 - 1e-11) * np.trace(gram[rank:, rank:]))


def _columns(model: FittedModel) -> Iterator[Array]:
    """Block by block, the response and then Z."""
    assert model.rows is not None
    model.rows.check_unchanged()
    for values in filter(len, model.rows.each()):
        response = values.numbers[-1].copy()
        z = model.estimate.orthonormal(model.estimate.design.matrix(values))
        yield np.vstack([response, z if values.mass is None else z * np.sqrt(values.mass)])


def _holds_terms(large: Estimate, small: Estimate) -> bool:
    """Without the rows: whether each of the small model's columns is a sum of the large one's."""

    def identities(estimate: Estimate) -> list[tuple[str, float, float]]:
        names = [node.text() for node in estimate.design.model.variables]
        return list(zip(names, estimate.low, estimate.high, strict=True))

    if large.design.model.response != small.design.model.response:
        return False
    if large.constant is not None and small.constant is not None:
        totals = [estimate.total_ss for estimate in (large, small)]
        if not math.isclose(*totals, rel_tol=1e-9):
            return False
    outer, inner = large.design.structure.coding, small.design.structure.coding
    own, known = identities(small), identities(large)
    categories = [category.column for category in outer.model.categories]
    try:
        for piece in inner.pieces:
            monomial = tuple(sorted((known.index(own[v]), k) for v, k in piece.monomial))
            moved = {c: categories.index(inner.model.categories[c].column) for c in piece.dummies}
            for cell in piece.cells():
                levels = {moved[c]: inner.levels[c][level] for c, level in cell.items()}
                there = {c: outer.levels[c].index(name) for c, name in levels.items()}
                if outer.express(monomial, there) is None:
                    return False
    except ValueError:  # a variable, a category or a level that the large model lacks
        return False
    return True
