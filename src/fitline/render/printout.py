"""A document as a string that also shows well where it is only evaluated."""

from typing import Any

from fitline.render.document import Document
from fitline.render.html import as_html
from fitline.render.text import as_text


class Printout(str):
    """Plain text. A console shows it without quotation marks, and a notebook as HTML."""

    _document: Document

    def __new__(cls, document: Document) -> "Printout":
        text = super().__new__(cls, as_text(document))
        text._document = document
        return text

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self._document,)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return as_html(self._document)
