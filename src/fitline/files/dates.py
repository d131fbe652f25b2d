"""Dates in their usual spellings."""

import re

import polars as pl

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_TIME = (
    r"(?:,?[t ]+(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[-+][0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?)?"
)
_SHAPES = (
    r"[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}日?",
    r"[0-9]{4}[-/年][0-9]{1,2}月?",
    r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})",
    rf"[0-9]{{1,2}}[-/ ]?(?:{_NAME})\.?[-/ ,]*(?:[0-9]{{4}}|[0-9]{{2}})",
    rf"(?:{_NAME})\.?[- ](?:[0-9]{{1,2}}[-, ]+)?[0-9]{{4}}",
    rf"(?:{_NAME})-[0-9]{{2}}",
    r"[0-9]{2}/[0-9]{4}",
)
DATE = f"^(?P<date>{'|'.join(_SHAPES)}){_TIME}$"
_PARTS = r"(?P<a>[0-9]+|[a-z]+)[^0-9a-z]*(?P<b>[0-9]+|[a-z]+)[^0-9a-z]*(?P<c>[0-9]+)?"

ORDERS = ("dmy", "mdy", "ymd")


def iso_dates(cells: pl.Series) -> pl.Series | None:
    """At full speed, if all are written in one of the commonest ways."""
    found = re.match(r"\d{4}-\d\d-\d\d([ T]?)", str(cells.drop_nulls().first()))
    if not found:
        return None
    form = "%Y-%m-%d" + (found[1] and found[1] + "%H:%M:%S%.f")
    dates = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    is_sound = dates.null_count() == cells.null_count() and not (dates.dt.year() < 100).any()
    return dates if is_sound else None


def to_dates(cells: pl.Series, order: str) -> pl.Series:
    """Null where a cell is not a date. `order` settles only dates that are all short numbers."""
    fields = cells.str.to_lowercase().str.extract_groups(DATE).struct.unnest()
    fields = fields.hstack(fields["date"].str.extract_groups(_PARTS).struct.unnest())
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    month_name = a.str.contains("[a-z]")
    year_first = a.str.contains("[0-9]{4}")
    if order == "ymd":
        year_first |= pl.col("date").str.contains(r"^[0-9]{2}\W[0-9]+\W[0-9]{2}$")
    month_first = month_name | c.is_null() | (~b.str.contains("[a-z]") & (order == "mdy"))
    year = pl.when(year_first).then(a).otherwise(pl.coalesce(c, b)).cast(pl.Int64)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b).str.slice(0, 3)
    day = pl.when(year_first | c.is_null()).then(c).when(month_first).then(b).otherwise(a)
    # Two-digit years run from 1969 to 2068, as in POSIX.
    year += pl.when(year >= 100).then(0).when(year < 69).then(2000).otherwise(1900)
    month = month.replace(_MONTHS, [str(number) for number in range(1, 13)])

    def whole(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half")
    hour = (
        pl.when(half.is_null())
        .then(whole("hour"))
        .otherwise(whole("hour") % 12 + 12 * (half == "pm"))
    )
    text = pl.format(
        "{}-{}-{} {}:{}:{}", year, month, day.fill_null("1"), hour, whole("minute"), whole("second")
    )
    west = pl.col("zone").str.starts_with("-").fill_null(False)
    rest = pl.duration(
        minutes=-60 * whole("zone") + (2 * west.cast(pl.Int64) - 1) * whole("zone_minutes"),
        microseconds=pl.col("fraction")
        .fill_null("")
        .str.pad_end(6, "0")
        .str.slice(0, 6)
        .cast(pl.Int64),
    )
    moment = text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False) + rest
    return fields.select(moment).to_series()


def needs_order(cells: pl.Series) -> pl.Series:
    """The cells whose day, month and year are all short numbers."""
    return cells.filter(cells.str.contains(f"^{_SHAPES[2]}"))


def likeliest_orders(cells: pl.Series, orders: list[str]) -> list[str]:
    """Those of the orders under which most cells are dates."""
    if not cells.str.contains(r"^[0-9]{2}\W[0-9]+\W[0-9]{2}(?:[^0-9]|$)").all():
        orders = [order for order in orders if order != "ymd"] or orders
    failures = [to_dates(cells, order).null_count() for order in orders]
    return [order for order, count in zip(orders, failures, strict=True) if count == min(failures)]
