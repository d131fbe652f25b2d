"""Readings, as numbers or as a table of unknowns, to a table of answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fitline.analysis.fitted import FittedModel
from fitline.analysis.inverse.calibration import STATUSES, Answers, calibrate, gathered
from fitline.analysis.inverse.curve import Curve, curve_of, need_weight, solved_for
from fitline.analysis.inverse.readings import Readings, averaged, owners, read
from fitline.analysis.tables import beside, table
from fitline.errors import require_one_of, warn
from fitline.estimate.estimate import Estimate
from fitline.messages import listing, note
from fitline.numerics import Array
from fitline.numerics.distributions import f_p_value, t_critical
from fitline.sources.inputs import open_new
from fitline.sources.opening import is_table

_DISCORDANT = 0.001


def calibration_table(
    estimate: Estimate,
    fitted_model: FittedModel,
    readings: Any,
    *,
    replicates: Any,
    level: float,
    interval: str,
    mean_response: bool,
    weights: Any,
    solve_for: str | None,
    at: Mapping[str, Any] | None,
    column: str | Sequence[str] | None,
    sample: str | None,
    dilution: str | float | None,
) -> pl.DataFrame:
    require_one_of("interval", interval, ("inversion", "wald"))
    critical = t_critical(level, estimate.df_tests)
    source = open_new(readings, [estimate.response.name])
    at, model = at or {}, estimate.design.model
    listed = {n: there for n in model.inputs if is_table(readings) and (there := source.find(n))}
    name = solved_for(estimate, solve_for, [*at, *listed])
    per_reading = {n: found for n, found in listed.items() if n != name and n not in at}
    columns = [column] if isinstance(column, str) else column or []
    unknowns = read(
        estimate,
        source,
        carry=is_table(readings),
        columns=columns,
        replicates=replicates,
        weights=weights,
        dilution=dilution,
        x=name,
    )
    if sample is not None or len(columns) > 1:
        whose = owners(unknowns, source, sample)
        unknowns = averaged(estimate, unknowns, whose, per_reading.values(), source.name)
    share: Any = 0 if mean_response else 1 / unknowns.replicates
    weights = unknowns.weights
    if np.ndim(weights):
        share, weights = share / weights, 1.0

    usable, parts = np.isfinite(unknowns.y) & np.isfinite(share), []
    discordant: set[int] = set()
    for held, subset in _by_held_values(unknowns.carried, per_reading, usable):
        curve = curve_of(estimate, name, {**at, **held}, weights)
        if not mean_response and critical > 0:
            need_weight(curve)
        own = share[subset] if np.ndim(share) else share
        found = calibrate(
            curve, fitted_model, unknowns.y[subset], own, critical, interval == "wald"
        )
        parts.append((subset, found))
        if unknowns.scatter and not mean_response:
            discordant.update(_disagree(curve, unknowns, subset[found.owner], found.x, share))
    if discordant:
        warn(note("discordant", count=len(discordant), rows=listing(sorted(discordant), 10)))
    done = sum(len(subset) for subset, _ in parts)
    if len(parts) == 1 and done == len(usable):
        answers = parts[0][1]
    else:
        rest = np.setdiff1d(np.arange(len(usable)), np.concatenate([[], *(s for s, _ in parts)]))
        impossible = np.isnan(unknowns.y[rest]) & ~np.isnan(unknowns.given[rest])
        nothing = np.full(len(rest), np.nan)
        status = np.where(impossible | np.isinf(unknowns.y[rest]), 0, len(STATUSES))
        answers = gathered(
            [*parts, (rest, Answers(np.arange(len(rest)), nothing, nothing, nothing, status))]
        )
    owner, x, lower, upper, status = answers
    statuses = pl.Series([*STATUSES, None]).gather(status)
    ends = {"x": x, "lower": lower, "upper": upper}
    result = {"y": unknowns.given[owner], **ends, "status": statuses}
    if unknowns.dilution is not None:
        result |= {f"undiluted_{end}": v * unknowns.dilution[owner] for end, v in ends.items()}
    return beside(None if unknowns.carried is None else unknowns.carried[owner], table(result))


def _disagree(curve: Curve, readings: Readings, owner: Array, x: Array, share: Any) -> Array:
    """The rows of the samples whose readings scatter far more than the standards do."""
    assert readings.scatter is not None
    variance, df = (values[owner] for values in readings.scatter)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = variance / (curve.at(x).observation_variance * share[owner])
    p_values = f_p_value(ratio, df, curve.estimate.df_tests)
    return np.asarray(readings.rows[owner[p_values < _DISCORDANT]])


def _by_held_values(
    carried: pl.DataFrame | None, columns: Mapping[str, str], usable: Array
) -> list[tuple[dict[str, Any], Array]]:
    """The readings in groups that share the other predictors' values."""
    if carried is None or not columns:
        return [({}, np.flatnonzero(usable))]
    keys = pl.DataFrame({f"key {name}": carried[found] for name, found in columns.items()})
    groups = keys.with_row_index().filter(usable).drop_nulls().group_by(keys.columns).agg("index")
    return [(dict(zip(columns, row, strict=False)), np.array(row[-1])) for row in groups.rows()]
