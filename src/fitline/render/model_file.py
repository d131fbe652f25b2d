"""A fit as JSON, and back. docs/model-files.md describes the format."""

import hashlib
import json
import math
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fitline.design.design import Design
from fitline.design.values import VariableSpec
from fitline.errors import DataError, FitlineError
from fitline.estimate.estimate import Baseline, Details, Estimate
from fitline.formula.expressions import bind
from fitline.formula.model import Category, Factor, Model
from fitline.formula.syntax import Node, parse_expression
from fitline.messages import Audience, note
from fitline.numerics import Array
from fitline.numerics.solve import Solution
from fitline.render.json import plain
from fitline.render.summary import summary
from fitline.render.text import as_text

FORMAT, FORMAT_VERSION = "fitline model", 1
MOST_BYTES = 2**31

_NUMBERS = ("df_residual", "df_tests", "sigma", "log_det")
_AS_THEY_ARE = ("method", "error_model", "se", "n", "omitted")


def dumps(estimate: Estimate, largest_leverage: float | None) -> str:
    design, spec, model = estimate.design, estimate.spec, estimate.design.model
    record = plain(
        {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "formula": model.formula,
            "coefficients": dict(zip(design.names, estimate.coef.tolist(), strict=True)),
            **{name: getattr(estimate, name) for name in _AS_THEY_ARE + _NUMBERS},
            "response": _text(model.response),
            "terms": [[_factor(factor) for factor in term] for term in model.terms],
            "levels": design.levels,
            "weights": _text(spec.weights),
            "frequencies": _text(spec.frequencies),
            "constants": {_text(node): pair for node, pair in spec.constants.items()},
            "kinds": dict(estimate.kinds),
            "variables": [_text(node) for node in model.variables],
            "centres": design.centres,
            "scales": design.scales,
            "low": estimate.low,
            "high": estimate.high,
            "largest_leverage": largest_leverage,
            "solution": estimate.solution,
            "spread": estimate.cov_factor,
            "unknowable": estimate.no_variance,
            "ols": estimate.ols and estimate.ols._asdict(),
            "details": estimate.details,
            "unknown": estimate.unknown,
            # A note may quote a row that was skipped, and no text of the file's is saved.
            "notes": [
                [
                    n.key.removeprefix("note."),
                    n.values | ({"text": "…"} if "text" in n.values else {}),
                ]
                for n in estimate.data_notes
            ],
        }
    )
    record["checksum"] = _checksum(record)
    lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in record.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _text(node: Node | None) -> str | None:
    return node and node.text(backticks=True)


def _factor(factor: Factor) -> Any:
    return factor._asdict() if isinstance(factor, Category) else _text(factor)


def _checksum(record: dict[str, Any]) -> str:
    """Of the values, so that another layout of the same JSON still opens."""

    def canonical(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: canonical(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(canonical, value))
        return float(value) + 0.0 if type(value) in (int, float) else value

    return hashlib.sha256(json.dumps(canonical(record), sort_keys=True).encode()).hexdigest()


def load(path: Path) -> tuple[Estimate, float | None]:
    """The estimate, and the largest leverage among the rows that were fitted."""
    damaged = DataError("model_damaged", path=path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise damaged
        record = json.loads(path.read_bytes())
        if record["format"] != FORMAT:
            raise damaged
        newer = record["format_version"] > FORMAT_VERSION
        if not newer:
            if record.pop("checksum") != _checksum(record):
                raise damaged
            estimate, largest = _estimate(record), record["largest_leverage"]
            with np.errstate(all="ignore"):
                as_text(
                    summary(estimate, 0.95, Audience())
                )  # whatever is wrong with it must show now, not in use
            return estimate, None if largest is None else float(largest)
    except OSError as error:
        raise DataError("cannot_open", path=path, reason=error.strerror) from None
    except (
        FitlineError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        pl.exceptions.PolarsError,
    ):
        raise damaged from None
    raise DataError(
        "model_newer", path=path, version=record["format_version"], known=FORMAT_VERSION
    )


def _node(text: str) -> Node:
    return bind(parse_expression(text), str)


def _array(values: Any, *shape: int) -> Array:
    """−1 stands for any length."""
    array = np.array(values, dtype=float)
    if array.ndim != len(shape) or any(
        n not in (-1, m) for n, m in zip(shape, array.shape, strict=True)
    ):
        raise ValueError
    return array


def _optional(values: Any, *shape: int) -> Array | None:
    return None if values is None else _array(values, *shape)


def _number(value: Any) -> Any:
    return value if isinstance(value, int) else math.nan if value is None else float(value)


def _estimate(record: dict[str, Any]) -> Estimate:
    terms = tuple(
        tuple(Category(**factor) if isinstance(factor, dict) else _node(factor) for factor in term)
        for term in record["terms"]
    )
    model = Model(_node(record["response"]), terms)
    count = len(model.variables)
    levels = tuple(tuple(map(str, names)) for names in record["levels"])
    design = Design(
        model, levels, _array(record["centres"], count), _array(record["scales"], count)
    )
    width, saved = len(design.names), record["solution"]
    rank, lost = len(saved["theta"]), width - sum(saved["kept"])
    solution = Solution(
        kept=_array(saved["kept"], width).astype(bool),
        basis=_array(saved["basis"], width, rank),
        theta=_array(saved["theta"], rank),
        coef=_array(saved["coef"], width),
        factor=_array(saved["factor"], width, rank),
        aliases=_array(saved["aliases"], width, lost),
        raw_aliases=_array(saved["raw_aliases"], width, lost),
        constant=_optional(saved["constant"], rank),
        sizes=_array(saved["sizes"], len(design.structure.slots)),
        rss=_number(saved["rss"]),
        exact=bool(saved["exact"]),
    )
    spec = VariableSpec(
        model.variables,
        tuple(category.column for category in model.categories),
        {_node(text): (float(a), float(b)) for text, (a, b) in record["constants"].items()},
        record["weights"] and _node(record["weights"]),
        record["frequencies"] and _node(record["frequencies"]),
    )
    ols, details = (
        record["ols"],
        {field.name: record["details"][field.name] for field in fields(Details)},
    )
    if details["trace"] is not None:
        details["trace"] = pl.DataFrame(details["trace"], infer_schema_length=None)
    if details["downweighted"] is not None:
        details["downweighted"] = tuple(details["downweighted"])
    return Estimate(
        design=design,
        spec=spec,
        kinds=dict(record["kinds"]),
        low=_array(record["low"], count),
        high=_array(record["high"], count),
        solution=solution,
        data_notes=tuple(note(key, **values) for key, values in record["notes"]),
        cov_factor=_optional(record["spread"], rank, -1),
        no_variance=_optional(record["unknowable"], rank, -1),
        ols=ols
        and Baseline(
            _array(ols["coef"], width), _number(ols["total_ss"]), _optional(ols["constant"], rank)
        ),
        details=Details(**details),
        unknown=tuple(record["unknown"]),
        **{name: record[name] for name in _AS_THEY_ARE},
        **{name: _number(record[name]) for name in _NUMBERS},
    )
