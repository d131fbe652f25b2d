"""What a page says, apart from how any one format shows it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Equation:
    """Parts that may each go on a new line."""

    parts: Sequence[str]


@dataclass(frozen=True)
class Figures:
    """Short "name = value" items, several to a line."""

    items: Sequence[str]


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Sequence[int] = (0,)  # set to the left; numbers are set to the right


Part = Heading | Paragraph | Equation | Figures | Bullets | Table
Document = Sequence[Part]
