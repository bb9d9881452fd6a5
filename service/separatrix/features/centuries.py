"""Chooses the hundred years in which a column's two-digit years fall."""

import re
from datetime import UTC, datetime

import numpy as np

from separatrix.common.errors import quoted
from separatrix.common.schema import Notice
from separatrix.tables.parsing.dates import Fields

_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])|geb(urt|oren)|naissance|nacimiento|nasc|出生|生年")
_SOON = 2  # Dates that lie ahead, such as due dates, begin within this many years,
_FURTHEST = 40  # and end within this many.
_CLEAR_GAP = 10


def first_year(name: str, fields: Fields) -> int:
    """Return the first of the hundred years around the column's dates. Nobody is born in the future."""
    now = datetime.now(UTC).year
    is_birth = bool(_BIRTH.search(name))
    short = fields["short_year"][fields["short_year"] >= 0]
    full = fields["year"][(fields["year"] >= 1800) & (fields["year"] < 2200)]
    if len(short) > len(full):
        # Two-digit years lie on a circle, and the column begins after the widest gap in it.
        years = np.unique(short)
        gaps = np.diff(years, prepend=years[-1] - 100)
        if gaps.max() < _CLEAR_GAP:
            return now - 99
        span = 100 - gaps.max()
        latest = now - span if is_birth else min(now + _SOON, now + _FURTHEST - span)
        middle = latest - (latest - years[gaps.argmax()]) % 100 + span / 2
    else:
        middle = (full.min() + full.max()) / 2 if len(full) else now
    return min(int(middle) - 49, now - 99) if is_birth else int(middle) - 49


def century_warnings(name: str, fields: Fields) -> list[Notice]:
    """Say how two-digit years were read, unless they are all recent."""
    first = first_year(name, fields)
    years = first + (fields["short_year"][fields["short_year"] >= 0] - first) % 100
    if not len(years) or 2000 <= years.min() <= years.max() <= datetime.now(UTC).year + _SOON:
        return []
    message = (
        f"Column {quoted(name)} has years of two digits, which were read as {years.min():.0f} to {years.max():.0f}. "
        "If that is the wrong century, write them with four digits."
    )
    return [Notice(code="two_digit_years", message=message)]
