"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from fitline.analysis.account import Account
from fitline.analysis.checks.run import run_checks, why_no_residuals
from fitline.analysis.inference import statistics
from fitline.messages import Audience, listing
from fitline.render import summary
from fitline.render.checks import check_entries, check_verdict
from fitline.render.document import Entries, Entry, Gallery, Heading, Lead, Paragraph, Part, Table
from fitline.render.html import as_page
from fitline.render.numbers import answer_table, number, percent
from fitline.render.plots.canvas import as_svg
from fitline.render.plots.context import PlotContext, Question
from fitline.render.plots.draw import drawings, figure_of, shown_as

MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 200, 14, 100


def report(context: PlotContext, account: Account | None, command: str | None) -> str:
    estimate, audience = context.estimate, context.audience
    model, found = estimate.design.model, statistics(estimate)
    findings = run_checks(estimate, context.diagnostics)
    title = audience.say(
        "report.title", response=model.response.text(), inputs=listing(model.inputs, 4) or "1"
    )
    verdicts = (
        summary.verdict(estimate, found, context.level, audience),
        check_verdict(findings, audience),
    )
    main = (
        "robust"
        if estimate.method.is_robust and context.is_simple and context.diagnostics
        else "fit"
    )
    document: list[Part] = [
        Lead(audience.say("word.space").join(verdicts), warning=any(f.warns for f in findings)),
        summary.equation(estimate),
        Paragraph(summary.method_line(estimate, audience)),
        _gallery(replace(context, question=Question()), main, *estimate.method.plots),
        Heading(audience.say("report.coefficients")),
        *abridged(summary.coefficient_table(estimate, context.level, audience), audience),
        summary.statistics_line(estimate, found, audience),
        *summary.notes(estimate, audience),
    ]
    if estimate.ols is None:
        document += [
            Heading(audience.say("report.anova")),
            summary.anova_table(estimate, context.level, audience),
        ]
    document += [Heading(audience.say("report.checks")), check_entries(findings, audience)]
    if not why_no_residuals(estimate, context.diagnostics):
        document.append(_gallery(context, "residuals", "order", "qq", "influence"))
    for question in (context.question, *context.further):
        document += _answer(replace(context, question=question))
    document += provenance(account, command, audience)
    return as_page(title, document, audience.lang)


def _gallery(context: PlotContext, *kinds: str) -> Gallery:
    kinds = tuple(
        shown_as(context, kind)
        for kind in kinds
        if not {"intercept", "slope"} & set(context.estimate.unknown)
    )
    parts = [(kind, i, part) for kind in kinds for i, part in enumerate(drawings(context, kind))]
    return Gallery(
        [
            (
                as_svg(figure_of([part], small=len(parts) > 1)),
                "" if i else context.audience.say(f"caption.{kind}"),
            )
            for kind, i, part in parts
        ]
    )


def abridged(table: Table, audience: Audience, total: int = 0) -> list[Part]:
    total = total or len(table.rows)
    rows = [[cell[:_MOST_CHARACTERS] for cell in row] for row in table.rows[:MOST_ROWS]]
    more = [Paragraph(audience.say("report.abridged", shown=MOST_ROWS))] * (total > MOST_ROWS)
    return [replace(table, rows=rows), *more]


def _answer(context: PlotContext) -> Iterator[Part]:
    asked, audience = context.question, context.audience
    if asked.answer is None:
        return
    kind = asked.kind
    yield Heading(audience.say(f"report.{kind}"))
    if kind == "control":
        limits = {
            "low": number(asked.low),
            "high": number(asked.high),
            "level": percent(context.level),
        }
        which = "low" if asked.high is None else "high" if asked.low is None else "both"
        yield Paragraph(
            audience.say(
                f"report.control_{which}",
                x=context.curve().name,
                response=context.estimate.response.name,
                **limits,
            )
        )
    yield from (Paragraph(audience.text(remark)) for remark in asked.remarks)
    shown = asked.answer[:MOST_ROWS, -_MOST_COLUMNS:]
    if kind == "calibrate" and shown.columns[-1] == "undiluted_upper":  # one interval fits a page
        shown = shown.drop("lower", "upper")
    if len(shown):
        yield from abridged(answer_table(shown, audience), audience, len(asked.answer))
    if kind == "control":
        yield _gallery(context, "control")
    elif kind == "calibrate" and (context.is_simple or asked.at):
        yield _gallery(context, "calibration")


def provenance(account: Account | None, command: str | None, audience: Audience) -> list[Part]:
    """Every input row, and what made this page."""

    def entry(key: str, text: str) -> Entry:
        return Entry(audience.say(f"account.{key}"), text)

    entries = []
    if account is not None:
        entries += [entry("rows", f"{account.rows:,}"), entry("used", f"{account.used:,}")]
        for key, (count, rows) in account.left_out.items():
            entries.append(
                entry(
                    key, audience.say("account.which", count=count, rows=listing(rows, MOST_ROWS))
                )
            )
        entries += [entry("reading", audience.text(remark)) for remark in account.reading]
        for name, digest in account.files:
            entries += [
                entry("file", name),
                entry("hash", digest or audience.say("account.changed")),
            ]
    entries += [entry("command", command)] if command else []
    return [
        Heading(audience.say("report.account")),
        Entries([*entries, entry("version", f"fitline {version('fitline')}")]),
    ]
