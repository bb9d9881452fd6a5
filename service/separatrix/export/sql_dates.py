"""How a query reads an ISO date, as days since 1970.

The databases' own parsers take text such as `now`, round the seconds, or follow the session's settings. So the text is
checked and cut up here, and its parts are added in the order of `tables.parsing.dates`, to give the same float.
"""

import string

import sqlalchemy as sa

from separatrix.export.sql_quoting import Expression, number
from separatrix.tables.parsing.dates import DateStyle

# In a shape, # is any digit. The rest means the same to GLOB as to a regular expression.
_DAY = "####-##-##"
_CLOCKS = ("[T ][01]#:[0-5]#", "[T ]2[0-3]:[0-5]#")
_OFFSETS = ("[-+]##", "[-+]####", "[-+]##:##", "[-+]##:##:[0-5]#")
_JULIAN_1970 = 2440587.5


def postgresql_text(cell: Expression, is_timestamp: Expression, is_instant: Expression, as_written: bool) -> Expression:
    """Return a cell of any type as text, with a date in ISO form. Unlike a cast, JSON does not follow DateStyle.

    A `timestamptz` is an instant and keeps no zone. It is written in the session's zone, or else in UTC.
    """

    def printed(value: Expression) -> Expression:
        return sa.func.to_jsonb(value).op("#>>", return_type=sa.Text)("{}")

    text = printed(cell)
    instant = text if as_written else printed(sa.func.timezone("UTC", sa.cast(text, sa.DateTime(timezone=True))))
    timestamp = sa.case((is_timestamp, text), (is_instant, instant))
    return sa.func.coalesce(sa.func.replace(timestamp, "T", " "), text)


def with_clock(dialect: str, text: Expression) -> Expression:
    """Return the text in capitals, and with midnight added to a date that has no time."""
    return sa.case((_matches(dialect, text, _DAY), text.concat(" 00:00")), else_=sa.func.upper(text))


def days_since_1970(dialect: str, text: Expression, style: DateStyle) -> tuple[Expression, Expression]:
    """Return whether the text from `with_clock` is an ISO date, and its days. Only then may they be computed."""
    rest = _part(text, 17)
    after_seconds = sa.func.ltrim(rest, f":.{string.digits}")
    seconds = sa.func.substr(rest, 1, sa.func.length(rest, type_=sa.Integer) - sa.func.length(after_seconds))
    zone = sa.func.ltrim(after_seconds, " ")
    has_offset = _matches(dialect, zone, *_OFFSETS)
    has_fraction = _matches(dialect, _part(seconds, 1, 5), ":[0-5]#[.]#") & (
        sa.func.ltrim(_part(seconds, 5), string.digits) == ""
    )
    exists, day = _day(dialect, text, style)
    is_iso = sa.and_(
        _matches(dialect, _part(text, 1, 10), _DAY),
        exists,
        _matches(dialect, _part(text, 11, 6), *_CLOCKS),
        _matches(dialect, seconds, "", ":[0-5]#") | has_fraction,
        zone.in_(["", "Z", "UTC", "GMT"]) | has_offset,
    )
    whole = (_two_digits(text, 12) * 60 + _two_digits(text, 15)) * 60
    if not style.as_written:
        whole -= sa.case((has_offset, _offset(zone)), else_=0)
    elapsed = whole + sa.cast(sa.literal("0").concat(_part(seconds, 2)), sa.Double)
    return is_iso, day + elapsed * sa.literal_column("(CAST(1 AS DOUBLE PRECISION) / 86400)")


def _day(dialect: str, text: Expression, style: DateStyle) -> tuple[Expression, Expression]:
    """Return whether the date exists, and its whole days. Without a `first_year`, a year below 100 has two digits."""
    century = sa.case((text < "0069", "20"), (text < "0100", "19"), else_=_part(text, 1, 2))
    date = _part(text, 1, 10) if style.first_year else century.concat(_part(text, 3, 8))
    if dialect == "sqlite":
        julian = sa.func.julianday(date, type_=sa.Double)
        return (sa.func.date(julian) == date) & (date > "0001"), julian - number(_JULIAN_1970)
    # The cast raises an error of its own for 30 February.
    return sa.true(), sa.type_coerce(sa.cast(date, sa.Date) - sa.literal_column("DATE '1970-01-01'"), sa.Integer)


def _offset(zone: Expression) -> Expression:
    """Return the seconds by which a zone such as +05:30 is ahead of UTC."""
    digits = sa.func.replace(zone, ":", "", type_=sa.Text).concat("0000")
    seconds = (_two_digits(digits, 2) * 60 + _two_digits(digits, 4)) * 60 + _two_digits(digits, 6)
    return seconds * sa.case((_part(zone, 1, 1) == "-", -1), else_=1)


def _matches(dialect: str, text: Expression, *shapes: str) -> Expression:
    patterns = [shape.replace("#", "[0-9]") for shape in shapes]
    if dialect == "sqlite":
        return sa.or_(*(text.bool_op("GLOB")(pattern) for pattern in patterns))
    return text.regexp_match(f"^({'|'.join(patterns)})$")


def _part(text: Expression, start: int, *length: int) -> Expression:
    return sa.func.substr(text, start, *length, type_=sa.Text)


def _two_digits(text: Expression, start: int) -> Expression:
    return sa.cast(_part(text, start, 2), sa.Integer)
