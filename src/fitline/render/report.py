"""The report: one HTML page that needs nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version

from fitline.analysis.account import Account
from fitline.analysis.checks.finding import Finding
from fitline.analysis.checks.run import why_no_residuals
from fitline.analysis.inference import statistics
from fitline.formula.model import Model
from fitline.messages import Audience, listing
from fitline.render import summary
from fitline.render.checks import check_entries
from fitline.render.document import Entries, Entry, Gallery, Heading, Lead, Paragraph, Part
from fitline.render.html import as_page
from fitline.render.plots.canvas import as_svg
from fitline.render.plots.context import PlotContext
from fitline.render.plots.draw import drawings, figure_of, shown_as
from fitline.render.section import MOST_ROWS, Section, abridged, in_panels


def report(
    context: PlotContext,
    findings: list[Finding],
    verdict: Lead,
    anova_type: int | None,
    sections: Sequence[Section],
    account: Account | None,
    command: str | None,
) -> str:
    estimate, level, audience = context.estimate, context.level, context.audience
    document: list[Part] = [
        verdict,
        summary.equation(estimate),
        Paragraph(summary.method_line(estimate, audience)),
        _gallery(context, context.main_plot, *estimate.method.plots),
        Heading(audience.say("report.coefficients")),
        *abridged(summary.coefficient_table(estimate, level, audience), audience),
        summary.statistics_line(estimate, statistics(estimate), audience),
        *summary.notes(estimate, audience),
    ]
    if estimate.ols is None or anova_type:
        document += [
            Heading(
                audience.say(
                    "report.anova_by_term" if anova_type else "report.anova", type=anova_type
                )
            ),
            summary.anova_table(estimate, level, audience, anova_type),
        ]
    document += [Heading(audience.say("report.checks")), check_entries(findings, audience)]
    if not why_no_residuals(estimate, context.diagnostics):
        document.append(_gallery(context, "residuals", "order", "qq", "influence"))
    for section in sections:
        document += _section(context, section)
    document += provenance(account, command, audience)
    return as_page(report_title(estimate.design.model, audience), document, audience.lang)


def report_title(model: Model, audience: Audience) -> str:
    inputs = listing(model.inputs, 4) or "1"
    return audience.say("report.title", response=model.response.text(), inputs=inputs)


def _section(context: PlotContext, section: Section) -> Iterator[Part]:
    yield Heading(section.heading)
    yield from map(Paragraph, section.paragraphs)
    if len(section.table):
        yield from in_panels(section, context.audience)
    overlay = section.overlay
    # With several predictors there is one curve to draw only if the others are held.
    if section.plot and overlay and (context.is_simple or overlay.at):
        yield _gallery(replace(context, overlay=overlay, level=section.level), section.plot)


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


def provenance(account: Account | None, command: str | None, audience: Audience) -> list[Part]:
    """Every input row, and what made this page."""

    def entry(key: str, text: str) -> Entry:
        return Entry(audience.say(f"account.{key}"), text)

    entries = []
    if account is not None:
        entries += [entry("rows", f"{account.rows:,}"), entry("used", f"{account.used:,}")]
        for (key, reason), count, rows in account.left_out:
            which = audience.say("account.which", count=count, rows=listing(rows, MOST_ROWS))
            text = f"{which if rows else format(count, ',')}{': ' + reason if reason else ''}"
            entries.append(entry(key.removeprefix("note.").removesuffix("_because"), text))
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
