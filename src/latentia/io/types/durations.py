"""Lengths of time, as clocks, pandas, ISO 8601 and people write them."""

import re

#: The seconds in each unit that a column is given in.
UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}

_AMOUNT = r"(\d{1,12}(?:\.\d{1,12})?)"
_CLOCK = re.compile(
    r"(?:(-?\d{1,9}) days?,? \+?|(-))?(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?", re.ASCII
)
_ISO = re.compile(
    rf"(-)?P(?=.*\d)(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?",
    re.ASCII,
)
#: An m or an s alone is rather metres, or a decade.
_WORDED = re.compile(
    rf"(-)?(?=\d)(?![\d.]+ ?[msdw]$)(?:{_AMOUNT} ?(?:w|weeks?),? ?)?(?:{_AMOUNT} ?(?:d|days?),? ?)?"
    rf"(?:{_AMOUNT} ?(?:h|hrs?|hours?),? ?)?(?:{_AMOUNT} ?(?:m|mins?|minutes?),? ?)?"
    rf"(?:{_AMOUNT} ?(?:s|secs?|seconds?))?",
    re.ASCII | re.IGNORECASE,
)


def seconds_in(text: str, short_is_minutes: bool = False) -> float | None:
    """Return a length of time in seconds. 1:30 is an hour and a half, unless told otherwise.

    >>> [seconds_in(text) for text in ("1 days 00:00:30", "1:30", "PT2M", "1h 5min", "soon")]
    [86430.0, 5400.0, 120.0, 3900.0, None]
    """
    if found := _CLOCK.fullmatch(text):
        days, minus, *clock = found.groups("")
        if short_is_minutes and not days and not clock[2]:
            clock = ["", *clock[:2]]
        hours, minutes, seconds = (float(part or 0) for part in clock)
        total = 86_400 * int(days or 0) + 3_600 * hours + 60 * minutes + seconds
        return -total if minus else total
    if found := _ISO.fullmatch(text) or _WORDED.fullmatch(text):
        minus, *amounts = found.groups("")
        sizes = zip(amounts, (7 * UNITS["days"], *UNITS.values()), strict=True)
        total = sum(float(amount or 0) * size for amount, size in sizes)
        return -total if minus else total
    return None


def read_durations(texts: list[str]) -> tuple[dict[str, float | None], str]:
    """Return each text's length, and its unit: the largest that the longest has two of."""
    # Beside 1:02:03, as in a list of videos, 59:30 is minutes.
    short_is_minutes = any(text.count(":") == 2 for text in texts)
    lengths = {text: seconds_in(text, short_is_minutes) for text in texts}
    longest = max((abs(each) for each in lengths.values() if each), default=0)
    unit = next((name for name, size in UNITS.items() if longest >= 2 * size), "seconds")
    return {text: each and each / UNITS[unit] for text, each in lengths.items()}, unit
