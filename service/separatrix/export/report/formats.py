"""Numbers as the report writes them. A missing one is a dash."""

import re

_DATE_AND_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d)(?::00\b)?")


def number(value: float | None, digits: int = 3) -> str:
    """Return a number with this many significant digits, or with all those before its point.

    >>> [number(value) for value in (0.012345, -2.5, 7043, 1e20, None)]
    ['0.0123', '−2.5', '7,043', '1e+20', '–']
    """
    if value is None:
        return "–"
    text = f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e15 else f"{value + 0.0:,.{digits}g}"
    return text.replace("-", "−")


def signed(value: float, scale: float = 1.0) -> str:
    """Return an effect with its sign, and with as many decimals as suit effects of about this `scale`.

    >>> signed(0.456), signed(-0.001), signed(-0.00123, scale=0.002)
    ('+0.46', '0.00', '−0.00123')
    """
    text = f"{value:+.2f}" if 0.05 <= scale < 1000 else f"{value:+.3g}"
    return (text if float(text) else text[1:]).replace("-", "−")


def percent(share: float | None) -> str:
    """Return a percentage, with more decimals if it would otherwise seem to be all or nothing.

    >>> percent(0.8046), percent(0.0002), percent(1.0)
    ('80.5%', '0.020%', '100.0%')
    """
    if share is None:
        return "–"
    return f"{share:.3%}" if 0 < min(share, 1 - share) < 0.001 else f"{share:.1%}"


def cell(value: float | str, digits: int = 6) -> str:
    """Return a number, a date or a category.

    >>> cell("2013-05-05T09:15:00"), cell(2008.0)
    ('2013-05-05 09:15', '2008')
    """
    if isinstance(value, str):
        return _DATE_AND_TIME.sub(r"\1 \2", value) if _DATE_AND_TIME.match(value) else value
    text = number(value, digits)
    return text.replace(",", "") if abs(value) < 10_000 else text
