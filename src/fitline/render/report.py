"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from fitline.analysis.account import Account
from fitline.analysis.checks.run import run_checks, why_no_residuals
from fitline.analysis.inference import statistics
from fitline.errors import listing
from fitline.messages import say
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
    estimate, lang = context.estimate, context.lang
    model, found = estimate.design.model, statistics(estimate)
    findings = run_checks(estimate, context.diagnostics)
    title = say(
        "report.title", lang, response=model.response.text(), inputs=listing(model.inputs, 4) or "1"
    )
    verdicts = summary.verdict(estimate, found, context.level, lang), check_verdict(findings, lang)
    main = "robust" if estimate.robust and context.is_simple and context.diagnostics else "fit"
    document: list[Part] = [
        Lead(say("word.space", lang).join(verdicts), warning=any(f.warns for f in findings)),
        summary.equation(estimate),
        Paragraph(summary.method_line(estimate, lang)),
        _gallery(
            replace(context, question=Question()), main, *["ridge"] * (estimate.method == "ridge")
        ),
        Heading(say("report.coefficients", lang)),
        *abridged(summary.coefficient_table(estimate, context.level, lang), lang),
        summary.statistics_line(estimate, found, lang),
        *summary.notes(estimate, lang),
    ]
    if estimate.ols is None:
        document += [
            Heading(say("report.anova", lang)),
            summary.anova_table(estimate, context.level, lang),
        ]
    document += [Heading(say("report.checks", lang)), check_entries(findings, lang)]
    if not why_no_residuals(estimate, context.diagnostics):
        document.append(_gallery(context, "residuals", "order", "qq", "influence"))
    for question in (context.question, *context.further):
        document += _answer(replace(context, question=question))
    document += provenance(account, command, lang)
    return as_page(title, document, lang)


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
                "" if i else say(f"caption.{kind}", context.lang),
            )
            for kind, i, part in parts
        ]
    )


def abridged(table: Table, lang: str, total: int = 0) -> list[Part]:
    total = total or len(table.rows)
    rows = [[cell[:_MOST_CHARACTERS] for cell in row] for row in table.rows[:MOST_ROWS]]
    more = [Paragraph(say("report.abridged", lang, shown=MOST_ROWS))] * (total > MOST_ROWS)
    return [replace(table, rows=rows), *more]


def _answer(context: PlotContext) -> Iterator[Part]:
    asked, lang = context.question, context.lang
    if asked.answer is None:
        return
    kind = asked.kind
    yield Heading(say(f"report.{kind}", lang))
    if kind == "control":
        limits = {
            "low": number(asked.low),
            "high": number(asked.high),
            "level": percent(context.level),
        }
        which = "low" if asked.high is None else "high" if asked.low is None else "both"
        yield Paragraph(
            say(
                f"report.control_{which}",
                lang,
                x=context.curve().name,
                response=context.estimate.response.name,
                **limits,
            )
        )
    yield from (Paragraph(remark.text(lang)) for remark in asked.remarks)
    shown = asked.answer[:MOST_ROWS, -_MOST_COLUMNS:]
    if kind == "calibrate" and shown.columns[-1] == "undiluted_upper":  # one interval fits a page
        shown = shown.drop("lower", "upper")
    if len(shown):
        yield from abridged(answer_table(shown, lang), lang, len(asked.answer))
    if kind == "control":
        yield _gallery(context, "control")
    elif kind == "calibrate" and (context.is_simple or asked.at):
        yield _gallery(context, "calibration")


def provenance(account: Account | None, command: str | None, lang: str) -> list[Part]:
    """Every input row, and what made this page."""

    def entry(key: str, text: str) -> Entry:
        return Entry(say(f"account.{key}", lang), text)

    entries = []
    if account is not None:
        entries += [entry("rows", f"{account.rows:,}"), entry("used", f"{account.used:,}")]
        for key, (count, rows) in account.left_out.items():
            entries.append(
                entry(key, say("account.which", lang, count=count, rows=listing(rows, MOST_ROWS)))
            )
        entries += [entry("reading", remark.text(lang)) for remark in account.reading]
        for name, digest in account.files:
            entries += [entry("file", name), entry("hash", digest or say("account.changed", lang))]
    entries += [entry("command", command)] if command else []
    return [
        Heading(say("report.account", lang)),
        Entries([*entries, entry("version", f"fitline {version('fitline')}")]),
    ]
