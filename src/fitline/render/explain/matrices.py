"""The worked solution in matrices, and what each other estimator adds to it."""

import numpy as np

from fitline.analysis.checks.diagnostics import Diagnostics
from fitline.analysis.inference import statistics
from fitline.analysis.working import normal_equations
from fitline.estimate.estimate import Estimate
from fitline.estimate.rows import FittedRows
from fitline.messages import listing
from fitline.numerics import Array
from fitline.render import summary
from fitline.render.document import Paragraph, Table
from fitline.render.explain.sheet import Sheet
from fitline.render.numbers import number

MOST_TERMS, _MOST_RESIDUALS = 6, 40


def _matrix(names: tuple[str, ...], header: list[str], values: Array, digits: int = 9) -> Table:
    """Its top left corner, if it is large."""
    more = ["…"] * (len(header) > MOST_TERMS)
    rows = [
        [name, *(number(v, digits) for v in row[:MOST_TERMS]), *more]
        for name, row in zip(names[:MOST_TERMS], values, strict=False)
    ]
    rows += [["…"] * len(rows[0])] * (len(names) > MOST_TERMS)
    return Table(["", *header[:MOST_TERMS], *more], rows)


def solve_in_matrices(
    sheet: Sheet, estimate: Estimate, rows: FittedRows | None, level: float
) -> None:
    ols = rows.baseline if rows else estimate
    singular = estimate.error_model == "matrix" and estimate.ols is not None
    middle = {"equal": "", "weights": " W", "ar1": " V^{-1}", "matrix": " V^{-1}"}[
        "equal" if singular else estimate.error_model
    ]
    names = ols.design.names
    sheet.section("model")
    sheet.text("matrix_model", y=ols.design.model.response.text(), terms=listing(names), n=ols.n)
    sheet.maths("y", r"X \beta + \varepsilon")
    sheet.text(f"errors_{estimate.error_model}", rho=number(estimate.details.rho))
    sheet.maths("Q", rf"(y - X \beta)^{{T}}{middle} (y - X \beta)")
    sheet.text("least_squares")

    sheet.section("normal_matrices")
    xx, xy, _ = normal_equations(ols)
    sheet.maths(f"X^{{T}}{middle} X b", f"X^{{T}}{middle} y")
    label = "Xᵀ" + middle.strip().replace("^{-1}", "⁻¹")
    sheet.text("matrix_is", name=f"{label}X")
    sheet.parts.append(_matrix(names, list(names), xx))
    sheet.maths("b", f"(X^{{T}}{middle} X)^{{-1}} X^{{T}}{middle} y")
    coef = np.nan_to_num(ols.coef)
    sheet.text("orthogonal", name=f"{label}e")
    left = np.where(np.abs(xy - xx @ coef) > 1e-12 * (np.abs(xx) @ np.abs(coef)), xy - xx @ coef, 0)
    sheet.parts.append(_matrix(names, [f"{label}y", "b", f"{label}e"], np.c_[xy, ols.coef, left]))

    if estimate.ols is None:
        _variance_and_tests(sheet, estimate, level)
    else:
        sheet.section("singular" if singular else estimate.method)
        _departure(sheet, estimate, rows)
    sheet.section("result")
    sheet.parts += [
        summary.equation(estimate),
        summary.coefficient_table(estimate, level, sheet.audience),
    ]
    sheet.parts.append(
        Paragraph(summary.verdict(estimate, statistics(estimate), level, sheet.audience))
    )


def _variance_and_tests(sheet: Sheet, estimate: Estimate, level: float) -> None:
    found = statistics(estimate)
    sheet.exact = sheet.carried = {
        "rss": found.rss,
        "df": found.df_residual,
        "s2": found.sigma**2,
        "ssr": estimate.explained,
        "k": estimate.df_regression,
        "f": found.f,
        "tss": estimate.total_ss,
        "r2": found.r_squared,
    }
    sheet.section("anova")
    sheet.parts.append(summary.anova_table(estimate, level, sheet.audience))
    if estimate.sigma_known:
        sheet.text("sigma_known")
        sheet.maths(r"\chi^{2}", r"\frac{SSR}{\sigma^{2}}", r"\frac{@ssr}{@s2}", "@f")
    else:
        sheet.maths("s^{2}", r"\frac{RSS}{n - p}", r"\frac{@rss}{@df}", "@s2")
        if estimate.se == "classical":
            sheet.maths("F", r"\frac{SSR / k}{s^{2}}", r"\frac{@ssr / @k}{@s2}", "@f")
        else:
            sheet.text("sandwich")
    sheet.maths("R^{2}", r"\frac{SSR}{SSR + RSS}", r"\frac{@ssr}{@tss}", "@r2")


def _departure(sheet: Sheet, estimate: Estimate, rows: FittedRows | None) -> None:
    details = estimate.details
    figures = {
        "penalty": details.penalty,
        "edf": details.effective_df,
        "scale": details.scale,
        "c": details.threshold,
    }
    figures["k"] = (
        details.threshold / details.scale if details.scale and details.threshold else None
    )
    sheet.exact = sheet.carried = {
        name: np.nan if value is None else value for name, value in figures.items()
    }
    if estimate.method == "ols":
        sheet.text("singular_why")
        sheet.maths("b", "(X^{T} T^{-} X)^{-1} X^{T} T^{-} y, \\quad T", "V + X X^{T}")
    elif estimate.method == "ridge":
        sheet.text("ridge_why")
        sheet.maths(r"Q_{\lambda}", r"Q + \lambda \sum (s_{j} \beta_{j})^{2}")
        sheet.maths(
            r"b_{\lambda}",
            r"(X^{T} W X + \lambda D)^{-1} X^{T} W y, \quad D",
            r"\text{diag}(s_{j}^{2})",
        )
        sheet.maths(r"\lambda", "@penalty")
        sheet.text("ridge_df", df=number(details.effective_df))
    else:
        if estimate.method == "modified" and rows is not None:
            _trimming(sheet, estimate, rows)
        sheet.text(f"{estimate.method}_why")
        sheet.maths("S", "@scale")
        sheet.maths("c", "k S", r"@k \times @scale", "@c")
        beyond = sorted(details.downweighted or ())
        sheet.text(
            "beyond" if beyond else "none_beyond", rows=listing(beyond, 30), count=len(beyond)
        )


def _trimming(sheet: Sheet, estimate: Estimate, rows: FittedRows) -> None:
    count = estimate.details.trimmed or 0
    sheet.text("trimming", count=count, kept=estimate.n - 2 * count)
    if estimate.n > _MOST_RESIDUALS or estimate.spec.frequencies:
        return
    block = Diagnostics(rows).sample
    residuals = block.residuals(rows.baseline.solution.theta)
    lines = [
        [
            str(block.rows[i]),
            number(residuals[i]),
            "" if count <= rank < estimate.n - count else sheet.say("trimmed"),
        ]
        for rank, i in enumerate(np.argsort(residuals))
    ]
    sheet.parts.append(Table([sheet.say("row"), sheet.say("residual"), ""], lines, (0, 2)))
