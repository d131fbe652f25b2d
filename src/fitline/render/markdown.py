"""Documents as Markdown with LaTeX, and tables as LaTeX."""

import re

from fitline.render.document import (
    Bullets,
    Document,
    Entries,
    Equation,
    Figures,
    Gallery,
    Heading,
    Lead,
    Maths,
    Paragraph,
    Part,
    Table,
)
from fitline.render.text import printable

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "∞": r"$\infty$",
}
_LATEX |= {sign: "\\" + sign for sign in "#$%&_{}"}


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$~&#]", r"\\\g<0>", printable(text))


def as_markdown(document: Document, title: str = "") -> str:
    return "\n\n".join([f"# {_escaped(title)}"] * bool(title) + list(map(_block, document))) + "\n"


def _block(part: Part) -> str:
    match part:
        case Heading(text):
            return f"## {_escaped(text)}"
        case Paragraph(text) | Lead(text):
            return _escaped(text)
        case Equation(items) | Figures(items):
            return _escaped((" " if isinstance(part, Equation) else "; ").join(items))
        case Bullets(items):
            return "\n".join(f"- {_escaped(item)}" for item in items)
        case Entries(entries):
            return "\n".join(
                f"- **{_escaped(e.term)}** {_escaped(f'{e.badge} {e.text}')}" for e in entries
            )
        case Maths(sides, exact, label):
            aside = rf" \qquad (\text{{{label} }} {exact})" if exact else ""
            return f"$$\n{' = '.join(sides)}{aside}\n$$"
        case Table(header, rows, text_columns):
            rule = [":--" if j in text_columns else "--:" for j in range(len(header))]
            lines = [[_escaped(cell) for cell in row] for row in (header, *rows)]
            return "\n".join(f"| {' | '.join(line)} |" for line in (lines[0], rule, *lines[1:]))
        case Gallery():
            return ""


def as_latex(table: Table) -> str:
    """A `tabular` that needs no package."""
    columns = "".join("l" if j in table.text_columns else "r" for j in range(len(table.header)))
    head, *body = (
        " & ".join("".join(_LATEX.get(c, c) for c in printable(cell)) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
