"""Times as an owner gives them: a time of day, a date and time, or an age."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from enosed.errors import BadInput

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGE = r"(\d{1,9}(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?) ?"
_TIME_FORMATS = ("%H:%M", "%H:%M:%S", "%H.%M", "%I%p", "%I:%M%p")
_EARLIEST, _LATEST = 0.0, 1e10


def period(start: str | float | None, end: str | float | None, now: float) -> tuple[float, float]:
    """As Unix times. A time of day is the latest such, or at the end the first such after the start."""
    first = _EARLIEST if start is None else _moment(start, now)
    last = _LATEST if end is None else _moment(end, now, None if start is None else first)
    if last <= first:
        raise BadInput(f"It would end at {in_words(last, now)} and start at {in_words(first, now)}. Swap from and to.")
    return first, last


def in_words(unix: float, now: float) -> str:
    moment = datetime.fromtimestamp(unix)
    return (
        f"{moment:%H:%M:%S}" if moment.date() == datetime.fromtimestamp(now).date() else f"{moment:%Y-%m-%d %H:%M:%S}"
    )


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 180
        else f"{seconds / 60:.0f} min"
        if seconds < 10800
        else f"{seconds / 3600:.1f} h"
    )


def _moment(given: str | float, now: float, after: float | None = None) -> float:
    unix = _parse(given.strip().lower(), now, after) if isinstance(given, str) else given
    if unix is None or unix != unix:
        raise BadInput(
            f"{str(given)[:40]!r} is no time. Write 8:30, '2027-01-02 8:30', now, or an age such as 90s or 2h."
        )
    return min(max(unix, _EARLIEST), _LATEST)


def _parse(text: str, now: float, after: float | None) -> float | None:
    if text in ("now", "0"):
        return now
    if re.fullmatch(f"-?(?:{_AGE})+(?:ago)?", text[:60]):
        return now - sum(float(count) * _UNITS[unit[0]] for count, unit in re.findall(_AGE, text))
    day, _, rest = re.sub(r"(?<=-\d\d)t", " ", text).partition(" ")
    today = datetime.fromtimestamp(now).date()
    if clock := _time_of_day(text):
        around = datetime.fromtimestamp(now if after is None else after).date()
        moments = [datetime.combine(around + timedelta(days), clock).timestamp() for days in (-1, 0, 1)]
        if after is None:
            return max(each for each in moments if each <= now)
        return min(each for each in moments if each > after)
    with suppress(ValueError, OverflowError):
        date = {"today": today, "yesterday": today - timedelta(1)}.get(day) or datetime.strptime(day, "%Y-%m-%d")
        return datetime.combine(date, _time_of_day(rest or "0:00") or time.fromisoformat(rest.upper())).timestamp()
    return None


def _time_of_day(text: str) -> time | None:
    for form in _TIME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text.replace(" ", ""), form).time()
    return None
