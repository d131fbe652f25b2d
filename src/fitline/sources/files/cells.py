"""What a cell's text means: a number, a missing value or a label."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from fitline.sources.files.dates import looks_like_date

_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
_PLAIN = _FULL_WIDTH | dict.fromkeys("−–‐", "-") | dict.fromkeys("\u00a0\u202f\u2009\u3000", " ")
_PLAIN |= {"’": "'", "￥": "¥", "￡": "£", "\u200b": "", "\u200e": "", "\ufeff": "", "\x1a": ""}
_TRANSLATION = str.maketrans(_PLAIN)

MARKERS = ("NA", "N/A", "NaN", "null", "#N/A")
_MARKER = "|".join(MARKERS).lower() + r"|[^\w∞�]*|_+"
_CURRENCY = "[$€£¥₹₩₽]"


def _number(mark: str, groups: str) -> str:
    """A pattern that Python and Polars read alike."""
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+|[0-9]+)"
    fraction = r"\.[0-9]*" if mark == "." else ",[0-9]+"
    digits = rf"(?:{whole}(?:{fraction})?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    suffix = rf"(?: ?(?:%|{_CURRENCY}))?"
    signed = rf"(?:[-+]? ?(?:{_CURRENCY} ?)?|{_CURRENCY} ?[-+])"
    return rf"^(?:{signed}{digits}{suffix}|{_CURRENCY}? ?\({_CURRENCY}?{digits}{suffix}\))$"


NUMBER = {".": _number(".", ", '"), ",": _number(",", ". '")}
_ANY_NUMBER = re.compile(f"{NUMBER['.']}|{NUMBER[',']}|(?i:^[-+]?inf(?:inity)?$)")
_IS_MARKER = re.compile(_MARKER, re.IGNORECASE)


def plain(cell: str) -> str:
    return cell.strip() if cell.isascii() else cell.translate(_TRANSLATION).strip()


def tidy_label(cell: str) -> str:
    """Labels that look the same are the same."""
    letters = re.sub("[０-９Ａ-Ｚａ-ｚ]", lambda match: _FULL_WIDTH[match[0]], cell)
    return " ".join(unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", letters)).split())


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return _ANY_NUMBER.match(plain(cell)) is not None


def is_value(cell: str) -> bool:
    return is_number(cell) or looks_like_date(plain(cell))


def is_marker(cell: str) -> bool:
    """Whether it means "missing" in a number column. An empty cell does."""
    return _IS_MARKER.fullmatch(plain(cell)) is not None


def plain_cells(cells: pl.Series) -> pl.Series:
    return cells.str.replace_many(list(_PLAIN), list(_PLAIN.values())).str.strip_chars()


def are_markers(cells: pl.Series) -> pl.Series:
    """For plain cells."""
    return cells.str.contains(f"(?i)^(?:{_MARKER})$").fill_null(True)


def to_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Null where a cell is not a number with this decimal mark."""
    if cells.null_count() == len(cells):
        return cells.cast(pl.Float64)
    simple = cells if mark == "." else cells.str.replace_many([",", "."], [".", "?"])
    numbers = simple.cast(pl.Float64, strict=False)
    left = (numbers.is_null() & cells.is_not_null()).arg_true()
    if left.is_empty():
        return numbers
    text = plain_cells(cells.gather(left))
    bare = text.str.replace_all(f"[^-+(0-9eE{mark}]", "").str.replace_many(["(", ","], ["-", "."])
    values = bare.cast(pl.Float64, strict=False).set(~text.str.contains(NUMBER[mark]), None)
    return numbers.scatter(left, values)


def signs(cells: pl.Series) -> pl.Series:
    """Each cell's percent or currency sign, or an empty text."""
    return cells.str.extract(f"([%％￥]|{_CURRENCY})").fill_null("")


def decimal_proofs(cells: pl.Series) -> dict[str, int]:
    """How many cells are numbers only with a point, and how many only with a comma."""
    text = plain_cells(cells.filter(cells.str.contains("[.,．，]")))
    point, comma = text.str.contains(NUMBER["."]), text.str.contains(NUMBER[","])
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def missing_values(codes: Iterable[str], mark: str) -> list[float]:
    """The user's codes that are numbers, typed with a point or with the file's own mark."""
    values = []
    for code in map(plain, codes):
        with suppress(ValueError):
            values.append(float(code.replace(",", ".") if mark == "," else code))
        if is_number(code) and "," in code and mark == ".":
            values += to_numbers(pl.Series([code]), "." if re.match(NUMBER["."], code) else ",")
    return values
