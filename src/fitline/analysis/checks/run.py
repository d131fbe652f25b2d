"""All the checks, each in the light of the others."""

import math
from dataclasses import replace

import polars as pl

from fitline.analysis.checks import unusual
from fitline.analysis.checks.assumptions import NAMES, Assumptions
from fitline.analysis.checks.diagnostics import Diagnostics
from fitline.analysis.checks.finding import Finding, outcome, skipped
from fitline.analysis.inference import regression_test
from fitline.analysis.tables import table_of_rows
from fitline.estimate.estimate import Estimate
from fitline.messages import Audience, listing

ORDER = ("relation", *NAMES, "collinearity", "outliers", "influence")


def why_no_residuals(estimate: Estimate, diagnostics: Diagnostics | None) -> str | None:
    if diagnostics is None:
        return "no_rows"
    if estimate.error_model in ("ar1", "matrix"):
        return "correlated"
    if diagnostics.ols.df_residual < 3:
        return "few"
    return "exact" if diagnostics.ols.solution.exact else None


def run_checks(estimate: Estimate, diagnostics: Diagnostics | None) -> list[Finding]:
    reason = why_no_residuals(estimate, diagnostics)
    if diagnostics is None or reason:
        found = {name: skipped(name, reason or "") for name in ORDER}
    else:
        found = _of_residuals(estimate, diagnostics)
    if diagnostics is not None or estimate.method.has_leverage:
        found["collinearity"] = unusual.collinearity(diagnostics.ols if diagnostics else estimate)
    allowed_for = dict(estimate.method.allows_for)
    if estimate.se != "classical":
        allowed_for["equal_variance"] = "has_sandwich"
    if estimate.se in ("hac", "cluster"):
        allowed_for["independence"] = "has_sandwich"
    if _finds_a_code(found["outliers"]):  # no method makes up for that
        allowed_for.pop("outliers", None)
    found |= {check: found[check].allowed_for(key) for check, key in allowed_for.items()}
    for check in ("equal_variance", "independence"):
        advised = found[check].advice[-1].key
        if (
            advised in ("advice.try_hc3", "advice.try_ar1")
            and "se" not in estimate.method.goes_with
        ):
            found[check] = found[check].adding("with_least_squares")
    if found["independence"].warns and found["linearity"].warns:
        found["independence"] = found["independence"].adding("curve_first")
    found["relation"] = _relation(estimate, found)
    return [found[name] for name in ORDER]


def _of_residuals(estimate: Estimate, diagnostics: Diagnostics) -> dict[str, Finding]:
    outliers, influence = unusual.outliers(diagnostics), unusual.influence(diagnostics)
    some = diagnostics.unusual_rows.outliers > 0
    tests = Assumptions(diagnostics, without_outliers=some and estimate.method.is_robust).findings()
    if some and not estimate.method.is_robust:
        again = Assumptions(diagnostics, without_outliers=True).findings()
        tests = [_compared(first, second) for first, second in zip(tests, again, strict=True)]
        changed = unusual.conclusions_changed(diagnostics)
        outliers = (
            outliers.adding("robust_differs", terms=listing(changed, 6))
            if changed
            else outliers.adding("robust_agrees")
        )
        outliers = outliers if _finds_a_code(outliers) else outliers.adding("try_robust")
    return {finding.check: finding for finding in (*tests, outliers, influence)}


def _finds_a_code(outliers: Finding) -> bool:
    return outliers.advice[0].key.startswith("advice.missing_code")


def _compared(with_them: Finding, without: Finding) -> Finding:
    """Outliers can hide a fault, or look like one."""
    if without.warns and not with_them.warns:
        return without.adding("hidden_by_outliers")
    if with_them.warns and not without.warns:
        return replace(with_them, advice=with_them.advice[:1]).adding("owed_to_outliers")
    return with_them


def _relation(estimate: Estimate, others: dict[str, Finding]) -> Finding:
    _, f, p_value = regression_test(estimate)
    if math.isnan(p_value):
        return skipped("relation", "no_test")
    finding = outcome("relation", p_value >= 0.05, f, p_value)
    if not finding.warns:
        return finding
    hints = [name for name in ("linearity", "independence", "outliers") if others[name].warns]
    for name in hints or (["nothing"] if others["linearity"].status == "ok" else []):
        finding = finding.adding(f"hint_{name}")
    return finding


def check_table(findings: list[Finding], audience: Audience) -> pl.DataFrame:
    rows = [
        (f.check, float(f.statistic), float(f.p_value), f.status, f.text(audience))
        for f in findings
    ]
    schema = {"check": str, "statistic": float, "p_value": float, "status": str, "advice": str}
    return table_of_rows(schema, rows)
