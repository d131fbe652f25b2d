"""Documents as HTML. Every text is escaped here, and nowhere else."""

from collections.abc import Sequence
from html import escape

from fitline.render.document import (
    Bullets,
    Document,
    Equation,
    Figures,
    Heading,
    Paragraph,
    Part,
    Table,
)


def as_html(document: Document) -> str:
    # The classes stop a notebook's MathJax from reading a name with $ signs as maths.
    body = "\n".join(map(_element, document))
    return f'<div class="fitline tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _element(part: Part) -> str:
    match part:
        case Heading(text):
            return f"<h3>{escape(text)}</h3>"
        case Paragraph(text):
            return f"<p>{escape(text)}</p>"
        case Equation(parts):
            spans = " ".join(f"<span>{escape(piece)}</span>" for piece in parts)
            return f'<p class="equation"><strong>{spans}</strong></p>'
        case Figures(items):
            spans = " &emsp;".join(f"<span>{escape(item)}</span>" for item in items)
            return f'<p class="figures">{spans}</p>'
        case Bullets(items):
            return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"
        case Table(header, rows, text_columns):
            head = _row("th", header, text_columns)
            body = "\n".join(_row("td", row, text_columns) for row in rows)
            table = f"<table><thead>{head}</thead><tbody>\n{body}\n</tbody></table>"
            return f'<div style="overflow-x:auto">{table}</div>'


def _row(tag: str, cells: Sequence[str], text_columns: Sequence[int]) -> str:
    sides = ["left" if j in text_columns else "right" for j in range(len(cells))]
    styled = (
        f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
        for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(styled)}</tr>"
