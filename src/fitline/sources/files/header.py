"""Where the table starts, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from fitline.errors import DataError
from fitline.sources.files.cells import MARKERS, is_marker, is_value, plain
from fitline.sources.files.grid import MOST_FILE_COLUMNS, Grid

Row = list[str]

# A result that is no number but belongs to a data row, so that it must be refused, not skipped.
CENSORED = re.compile(r"[<>≤≥].*|n\.?d\.?|b\.?d\.?l\.?|未检出|#[A-Z/0]+[!?]", re.IGNORECASE)
_SYMBOL = (
    r"[pnµμumcdhkMG]?(?:m|g|s|A|K|mol|M|Hz|N|Pa|J|Wh?|V|Ω|[lL]|bar|eV)"
    r"|1|10\^\d|°.?|℃|%|min|h|pp[mb]|AU|rpm|deg\w*"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|-|(?:(?:{_SYMBOL})\^?-?[123²³]?[/·* ]?){{1,4}}|[万亿]?[元吨人]")
_MOST_CELLS_EXAMINED = 20_000


@dataclass
class Header:
    names: list[str]  # one for each column, empty where the column is
    start: int  # the index of the first data row
    row: int | None = None  # the header's index
    other_names: dict[str, int] = field(default_factory=dict)  # from a row above or below it
    value_columns: list[int] = field(default_factory=list)


def is_blank(row: Row) -> bool:
    """Empty, or only a rule such as `---`."""
    return all(not cell or re.fullmatch(r"[-=_:+`~]{3,}\w{0,4}|\x1a", cell) for cell in row)


def is_comment(row: Row) -> bool:
    return bool(row) and re.match(r"#(?!N/A|[A-Z/0]+[!?])|//|% ", row[0]) is not None


def find_header(grid: Grid, name: str, header_row: int | None) -> Header:
    rows = grid.head
    if max(map(len, rows), default=0) > MOST_FILE_COLUMNS:
        raise DataError("file_too_wide", file=name, most=MOST_FILE_COLUMNS)
    if (header_row or 0) > len(rows):
        raise DataError("header_row_too_late", file=name, rows=len(rows))
    columns, anchor = _value_columns(rows, header_row or 0)
    if header_row is not None:
        row = header_row - 1 if header_row else None
        below = rows[header_row : header_row + 1]
        units = bool(header_row and below and _is_naming(below[0], columns) and _is_units(below[0]))
        stack, start = [row] if row is not None else [], header_row + units
    elif anchor is None:
        filled = [sum(map(bool, row)) for row in rows] or [0]
        stack = [filled.index(max(filled))]
        start = stack[0] + 1
    else:
        stack, start = _climb(grid, columns, anchor)
        if not stack and (later := _header_under_settings(rows, start)):
            columns, anchor = _value_columns(rows, later)
            stack, start = _climb(grid, columns, anchor or later + 1)
        if not stack and start < (anchor or 0) and _has_numbers_for_names(rows[start], columns):
            stack, start = [start], start + 1
        elif not stack and rows[start] == ["", *map(str, range(len(rows[start]) - 1))]:
            stack, start = [start], start + 1  # as pandas numbers its columns
    header = _named(grid, stack, start, len(rows[anchor]) if anchor is not None else 0)
    header.value_columns = columns
    if not any(header.names):
        raise DataError("empty_file", file=name)
    return header


def _header_under_settings(rows: list[Row], start: int) -> int | None:
    """What looked like data may be settings, each with a name in front, above the real header."""
    for index, (row, below) in enumerate(pairwise(rows[start:]), start):
        if (
            sum(map(bool, row)) > 1
            and not _has_a_result(row)
            and len(below) == len(row)
            and any(map(is_value, below))
        ):
            return (
                index
                if all(_is_word(cell) for cell in row if cell) and len(set(row)) == len(row)
                else None
            )
        if row and is_value(row[0]):
            break
    return None


def _is_word(cell: str) -> bool:
    return bool(re.match(r"[^\W\d]", cell)) and not (is_marker(cell) or CENSORED.fullmatch(cell))


def _has_numbers_for_names(row: Row, columns: list[int]) -> bool:
    """Such as `nm, 10, 20`."""
    words = [row[column] for column in columns if column < len(row) and _is_word(row[column])]
    return bool(words) and words[0].lower() != "blank"


def _value_columns(rows: list[Row], first: int) -> tuple[list[int], int | None]:
    """The columns with numbers or dates in the typical data row, and the first row like it."""
    shapes: dict[int, tuple[int, ...]] = {}
    budget = _MOST_CELLS_EXAMINED
    for index, row in enumerate(rows[first:], first):
        shape = tuple(column for column, cell in enumerate(row) if cell and is_value(cell))
        if shape and not _is_remark(row, len(row)):
            shapes[index] = shape
            budget -= len(row)
            if budget < 0 and len(shapes) > 5:
                break
    if not shapes:
        return [], None
    counts = Counter(shapes.values())
    typical = max(counts, key=lambda shape: (counts[shape] - 0.5) * len(shape) ** 2)
    like = [index for index, shape in shapes.items() if set(shape) >= set(typical)]
    if (
        len(like) > 1
        and _is_years(rows[like[0]], typical)
        and not _is_years(rows[like[1]], typical)
    ):
        return list(typical), like[1]
    return list(typical), like[0]


def _is_years(row: Row, columns: tuple[int, ...] | list[int]) -> bool:
    """A header such as `Country, 2019, 2020`."""
    cells = [row[column] for column in columns if column < len(row)]
    if len(cells) < 2 or columns[0] == 0 or not all(re.fullmatch(r"(19|20)\d\d", c) for c in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return steps in ({1}, {-1}, {5}, {10})


def _is_naming(row: Row, columns: list[int]) -> bool:
    """Whether the row has words where the data has values."""
    cells = [plain(row[column]) for column in columns if column < len(row)]
    values = sum(map(is_value, cells))
    words = sum(
        not (is_value(c) or is_marker(c) or CENSORED.fullmatch(c)) or c == "%" for c in cells
    )
    return words > values and not any(cell in MARKERS for cell in cells)


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def _climb(grid: Grid, columns: list[int], anchor: int) -> tuple[list[int], int]:
    """From a data row up to the rows that name columns (nearest first), and where data starts."""
    rows, width = grid.head, len(grid.head[anchor])
    start, apart, titled = anchor, False, False
    stack: list[int] = []
    commented: list[int] = []
    for index in range(anchor - 1, -1, -1):
        row = rows[index]
        if is_blank(row):
            apart = apart or not any(row)
            if apart and (stack or commented):
                break
        elif _is_remark(row, width):
            names = _cells(grid, index, width)
            if len(names) == width and _names_all(names, columns) and _is_naming(names, columns):
                commented = commented or [index]
        elif _is_naming(row, columns) or _is_years(row, columns):
            if not _is_title(row, rows[anchor], columns, apart):
                stack.append(index)
            elif stack or commented or apart:
                break
            else:
                titled = True
        elif stack or commented or (titled and not is_value(row[0])):
            break
        elif not apart or (len(row) == width and _has_a_result(row)):
            start, apart = index, False  # data, with gaps or with faults that will be named
    if commented and (not stack or (len(stack) == 1 and _is_units(rows[stack[0]]))):
        stack = sorted(stack + commented, reverse=True)
    while not stack and not _has_a_result(rows[start]):
        start += 1  # with no header, what lies above the first value is a title
    if len(stack) > 1 and _is_a_sample(rows[stack[0]], columns):
        start = stack.pop(0)
    if len(stack) > 2:  # several rows of units and the like: the names are the fullest
        full = [index for index in stack if len(rows[index]) == width] or stack
        stack = [max(reversed(full), key=lambda index: len(set(rows[index]) - {""}))]
    return stack, start


def _is_a_sample(row: Row, columns: list[int]) -> bool:
    """A label and one word for every result, such as OVER."""
    results = {row[column] for column in columns if column < len(row)}
    return (
        len(columns) > 1
        and 0 not in columns
        and bool(row[0])
        and len(results) == 1
        and not _UNIT.fullmatch(results.pop())
    )


def _has_a_result(row: Row) -> bool:
    return any(is_value(cell) or CENSORED.fullmatch(cell) for cell in row)


def _is_remark(row: Row, width: int) -> bool:
    """A comment, or a setting such as `Gain:, 2`. A column or a sample may be called # or #3."""
    if not row or (re.fullmatch(r"#\d*", row[0]) and len(row) == width):
        return False
    return is_comment(row) or row[0].endswith((":", "："))


def _names_all(row: Row, columns: list[int]) -> bool:
    return all(column < len(row) and row[column] for column in columns if column)


def _is_title(row: Row, data: Row, columns: list[int], apart: bool) -> bool:
    if apart:
        return not _names_all(row, columns) or sum(map(bool, row)) < min(2, sum(map(bool, data)))
    return not any(row[1:]) and any(data[1:]) and not _is_units(row)


def _cells(grid: Grid, index: int, width: int) -> Row:
    row = grid.head[index]
    if is_comment(row) and _is_remark(row, width):
        bare = row[0].lstrip("#/% ")
        row = [bare] * bool(bare) + row[1:]
    return row if len(row) == width else grid.names_in(index, width) or row


def _upper_is_header(lower: Row, upper: Row, width: int) -> bool:
    """Names over units, and not a title or names of groups over the names."""
    if len(upper) != len(lower) and width in (len(upper), len(lower)):
        return len(upper) == width
    gain = len(set(upper) - {""}) - len(set(lower) - {""})
    return gain > 0 or (gain == 0 and _is_units(lower))


def _named(grid: Grid, stack: list[int], start: int, width: int) -> Header:
    lines = [_cells(grid, index, width) for index in stack]
    if len(lines) == 2 and _upper_is_header(lines[0], lines[1], width):
        stack, lines = stack[::-1], lines[::-1]
    if lines and len(lines[0]) == width - 1 and grid.separator in (" ", "  ", "\t"):
        lines = [["", *line] for line in lines]  # R and pandas put no name over the rows' names
    own = lines[0] if lines else [""] * width
    other = lines[1] if len(lines) == 2 and len(lines[1]) == len(own) else [""] * len(own)
    body = [row for row in grid.head[start:] if not is_comment(row)]
    names = list(own)
    for column in (column for column, name in enumerate(own) if not name):
        if any(row[column : column + 1] not in ([], [""]) for row in body):
            names[column] = other[column] or f"column_{column + 1}"
    counts = Counter(other)
    aliases = {name: column for column, name in enumerate(other) if name and counts[name] == 1}
    return Header(names, start, stack[0] if stack else None, aliases)
