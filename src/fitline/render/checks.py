"""The checks, for people."""

import math

from fitline.analysis.checks.finding import Finding
from fitline.messages import say
from fitline.render.document import Entries, Entry
from fitline.render.numbers import number, p_clause


def check_entries(findings: list[Finding], lang: str) -> Entries:
    entries = []
    for finding in findings:
        figures = [f"{say(f'statistic.{finding.check}', lang)} = {number(finding.statistic, 3)}"]
        figures += [] if math.isnan(finding.p_value) else [p_clause(finding.p_value)]
        entries.append(
            Entry(
                say(f"check.{finding.check}", lang),
                finding.text(lang),
                "" if math.isnan(finding.statistic) else ", ".join(figures),
                finding.status,
                say(f"status.{finding.status}", lang),
            )
        )
    return Entries(entries)


def check_verdict(findings: list[Finding], lang: str) -> str:
    warned = [say(f"topic.{f.check}", lang) for f in findings if f.warns and f.check != "relation"]
    if warned:
        return say("report.warnings", lang, topics=say("word.comma", lang).join(warned))
    tested = any(f.status == "ok" for f in findings if f.check not in ("relation", "collinearity"))
    return say("report.no_warnings" if tested else "report.unchecked", lang)
