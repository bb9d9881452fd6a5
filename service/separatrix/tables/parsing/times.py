"""Times of day and durations, both as seconds."""

import re

_TIME = re.compile(r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?", re.ASCII)
_AMOUNT = r"\d{1,15}(?:\.\d+|,\d\d?)?"
# Matches a duration as a stopwatch shows it, or as pandas and Python write it, with the sign on the days alone.
_CLOCK = re.compile(
    r"(?:(-?\d{1,9}) days?,? )?([+-]?)(?:(\d{1,9}):(?=\d\d:))?(\d{1,9}):([0-5]\d(?:[.,]\d+)?)", re.ASCII
)
_ISO = re.compile(rf"p(?:({_AMOUNT})w)?(?:({_AMOUNT})d)?(?:t(?:({_AMOUNT})h)?(?:({_AMOUNT})m)?(?:({_AMOUNT})s)?)?")
_UNITS = {
    "w|wks?|weeks?": 604_800,
    "d|days?": 86_400,
    "h|hrs?|hours?": 3_600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms|milliseconds?": 0.001,
}
_WORDED = re.compile("".join(rf"(?:({_AMOUNT}) ?(?:{unit})\.?,? ?)?" for unit in _UNITS), re.ASCII)


def parse_time(text: str) -> float:
    """Return the seconds since midnight. Raise ValueError if the text is not a time of day.

    >>> [parse_time(text) for text in ("00:01:30.5", "1:00", "12:30 AM", "3 pm")]
    [90.5, 3600.0, 1800.0, 54000.0]
    """
    match = _TIME.fullmatch(text.lower().replace("\u202f", " "))
    if not match or not (match[2] or match[4]):
        raise ValueError
    hour, minute, second = map(_amount, match.group(1, 2, 3))
    if match[4]:
        if hour > 12:
            raise ValueError
        hour = hour % 12 + 12 * (match[4] == "p")
    seconds = (hour * 60 + minute) * 60 + second
    if seconds > 86_400:
        raise ValueError
    return seconds


def parse_duration(text: str) -> float:
    """Return a duration in seconds, or raise ValueError. Two fields, as in 45:30, are minutes and seconds.

    >>> [parse_duration(text) for text in ("26:00:01", "45:30", "-1 days +23:00:00", "PT1H30M", "1h 30min", "2 days")]
    [93601.0, 2730.0, -3600.0, 5400.0, 5400.0, 172800.0]
    """
    text = text.lower()
    if match := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = map(_amount, match.group(1, 3, 4, 5))
        if match[3] and minutes >= 60:
            raise ValueError
        return days * 86_400 + ((hours * 60 + minutes) * 60 + seconds) * (-1 if match[2] == "-" else 1)
    unsigned = text.removeprefix("-")
    match = _ISO.fullmatch(unsigned) or _WORDED.fullmatch(unsigned)
    if not match or not any(match.groups()):
        raise ValueError
    total = sum(_amount(amount) * size for amount, size in zip(match.groups(), _UNITS.values(), strict=False))
    return total if unsigned == text else -total


def _amount(text: str | None) -> float:
    return float(text.replace(",", ".")) if text else 0.0
