"""Turning a table's time columns into seconds."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

import numpy as np

from enose_drivers.cells import COMPACT_STAMP, is_missing
from enose_drivers.errors import BadFile
from enose_drivers.files.results import ParseResult
from enose_drivers.reading import Floats
from enose_drivers.schema.names import SECONDS

DAY = 86400.0
MAX_SECONDS = 1e14
"""A time beyond this is damage, and its row is skipped."""
_YEAR_2000, _YEAR_2100 = 946_684_800, 4_102_444_800
_SPREADSHEET_1970 = 25569
_MAX_DATES = 20_000
_CLOCK = re.compile(
    r"T?(\d{1,4}):(\d\d?)(?::(\d\d?))?([.,]\d+)?\s*([ap]\.?m\.?)?\s*(?:(Z|UTC|GMT)|([-+]\d\d):?(\d\d)?)?", re.IGNORECASE
)
_DOTTED_CLOCK = re.compile(r"(.{6,}[ T]|)([012]?\d)\.([0-5]\d)\.([0-5]\d(?:[.,]\d+)?)")
_LOGGER_SECONDS = {120, 180, 240, 300, 600, 900, 1200, 1800, 3600}
"""Intervals that are as likely in seconds as in milliseconds."""


class Times(NamedTuple):
    seconds: Floats
    epoch: float | None = None
    """What to add for Unix time, if the file tells the date."""
    zone: timezone | None = None

    def start(self, row: int) -> str | None:
        return None if self.epoch is None else iso(self.epoch + float(self.seconds[row]), self.zone)


def iso(unix: float, zone: timezone | None = UTC) -> str | None:
    """ISO 8601, or None for a clock that was never set. Without a zone, the time is as the file gave it."""
    if not _YEAR_2000 < unix < _YEAR_2100:
        return None
    return datetime.fromtimestamp(round(unix), zone or UTC).replace(tzinfo=zone).isoformat()


class Stamps:
    """Reads a column of dates, of times of day, or of both. Dates wait for the end, when their order may be plain."""

    def __init__(self, place: str, unit: str | None, dotted_clock: bool) -> None:
        """With `dotted_clock`, `09.10.00` alone is a time of day, as in Finland and Italy, and not a date."""
        self._place, self._unit, self._dotted_clock = place, unit, dotted_clock
        self._dates: dict[str, int] = {}
        self.zone: timezone | None = None

    def read(self, cells: Sequence[str]) -> tuple[Floats, list[int]]:
        """Each cell's date as a code, and its seconds into that day; and the places of cells that are neither."""
        pairs = [self._read(cell.strip()) for cell in cells]
        bad = [at for at, pair in enumerate(pairs) if pair is None]
        return np.array([pair or (math.nan, math.nan) for pair in pairs], dtype=np.float64).reshape(-1, 2), bad

    def _read(self, cell: str) -> tuple[float, float] | None:
        if compact := COMPACT_STAMP.fullmatch(cell):
            cell = "{}-{}-{} {}:{}:{}".format(*compact.groups())
        if (dotted := _DOTTED_CLOCK.fullmatch(cell)) and (dotted[1] or self._dotted_clock):
            cell = dotted.expand(r"\1\2:\3:\4")
        clock = _CLOCK.search(cell)
        date = (f"{cell[: clock.start()]} {cell[clock.end() :]}" if clock else cell).strip(" ,_")
        if date and date not in self._dates:
            if is_missing(date):
                return math.nan, math.nan
            if len(self._dates) > _MAX_DATES or not _parse_date(date, day_first=False):
                return None
            self._dates[date] = len(self._dates)
        return self._dates.get(date, math.nan), self._seconds(clock, bool(date)) if clock else math.nan

    def _seconds(self, clock: re.Match[str], dated: bool) -> float:
        first, second, third, fraction, half, utc, zone_hours, zone_minutes = clock.groups()
        part = float(fraction.replace(",", ".")) if fraction else 0.0
        if third is None and not (dated or half):
            if fraction or self._unit == "s":
                return int(first) * 60 + int(second) + part
            if self._unit != "min":
                raise BadFile(
                    f"{self._place}: is {clock[0]!r} minutes and seconds, or hours and minutes? "
                    "Say --time-unit s or --time-unit min."
                )
        hours = int(first) % 12 + 12 * (half[0] in "pP") if half else int(first)
        offset = 0
        if utc or zone_hours:
            offset = int(zone_hours or 0) * 3600 + int(f"{(zone_hours or '+')[0]}{zone_minutes or 0}") * 60
            self.zone = self.zone or timezone(timedelta(seconds=offset if abs(offset) < DAY else 0))
        return hours * 3600 + int(second) * 60 + int(third or 0) + part - offset

    def midnights(self, codes: Floats, order: str | None) -> Floats:
        """The Unix time at which each row's day began."""
        readings = {first: [_parse_date(date, first) for date in self._dates] for first in (True, False)}
        if order:
            day_first = order == "dmy"
        else:
            # Where one date can only be read one way, the others follow it. Dotted dates are European.
            pairs = [(int(n[1]), int(n[2])) for date in self._dates if (n := re.match(r"(\d\d?)\D(\d\d?)\D", date))]
            day_first = any(first > 12 for first, _ in pairs) or any("." in date for date in self._dates)
            if readings[True] != readings[False] and not day_first and all(second <= 12 for _, second in pairs):
                raise BadFile(
                    f"{self._place}: does the date {next(iter(self._dates))!r} begin with the day or the month? "
                    "Say --date-order dmy or --date-order mdy."
                )
        days = np.array([*(date.timestamp() if date else math.nan for date in readings[day_first]), math.nan])
        return np.take(days, np.nan_to_num(codes, nan=-1).astype(np.int64))


def _parse_date(text: str, day_first: bool) -> datetime | None:
    from dateutil import parser

    if len(text) > 40 or len(re.findall(r"\d+|[a-zA-Z]+", text)) < 3:
        return None
    try:
        date = parser.parse(text, dayfirst=day_first and not text[:4].isdigit(), ignoretz=True)
    except (ValueError, ArithmeticError):
        return None
    return date.replace(tzinfo=UTC)


def past_midnight(seconds: Floats) -> Floats:
    """Times of day as one count."""
    known = ~np.isnan(seconds)
    seconds = seconds.copy()
    seconds[known] += DAY * np.cumsum(np.diff(seconds[known], prepend=0) < -DAY / 2)
    return seconds


def usual_gap(times: Floats) -> float:
    gaps = np.abs(np.diff(times[np.isfinite(times)]))
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


def unix_unit(count: float) -> str | None:
    """The unit in which it is a Unix time from 2015 on. Milliseconds since power-on reach earlier years within days."""
    return next((unit for unit in ("s", "ms", "us", "ns") if 1.42e9 < count * SECONDS[unit] < 2.5e9), None)


def is_day_number(first: float, gap: float) -> bool:
    """A spreadsheet counts days from 1900. Its steps are tiny, or whole minutes that are no round part of a day."""
    minutes, thousandths = gap * DAY / 60, gap * 1000
    in_minutes = 0.5 < minutes <= 61 and abs(minutes - round(minutes)) < 0.01 < abs(thousandths - round(thousandths))
    return 40_000 < first < 55_000 and (0 < gap < 0.0009 or in_minutes)


def guess_unit(values: Floats, gap: float, cautious: bool) -> str | None:
    """The unit of a time column whose name gives none, or None if two are likely. `gap` is that of one sensor."""
    known = values[np.isfinite(values)]
    first = float(known[0]) if len(known) else 0.0
    if (unit := unix_unit(first)) and (unit != "s" or gap < 100):
        return unit
    if is_day_number(first, gap):
        return "d"
    if 0 < gap < 0.001:
        return None
    if gap < 20 or (gap < 100 and (gap in (30, 60) or (known % 1).any())):
        return "s"
    return "ms" if 100 <= gap <= 60_000 and gap not in _LOGGER_SECONDS and not cautious else None


def counted(values: Floats, per_unit: float) -> Times:
    """A column of numbers. One that counts from 1970, or from a spreadsheet's day zero, is rebased to its start."""
    seconds = values * per_unit if per_unit >= 1 else values / round(1 / per_unit)
    known = seconds[np.isfinite(seconds)]
    first = float(known.min()) if len(known) else 0.0
    unix = first - _SPREADSHEET_1970 * DAY if per_unit == DAY else first
    if iso(unix):
        return Times(np.round(seconds - first, 3 if per_unit == DAY else 6), unix, None if per_unit == DAY else UTC)
    return Times(seconds)


def in_order(times: Floats, contents: ParseResult) -> slice | np.ndarray:
    """The order in which to take one sensor's rows: as they are, unless they are newest first or shuffled."""
    gaps = np.diff(times)
    if len(gaps) < 2 or 3 * np.count_nonzero(gaps < 0) <= np.count_nonzero(gaps):
        return slice(None)
    if (gaps <= 0).all():
        contents.note("the rows are newest first, and were turned round")
        return slice(None, None, -1)
    if 2 * len(np.unique(times)) <= len(times):
        return slice(None)
    contents.note("the rows were sorted by time")
    return np.argsort(times, kind="stable")


def repair(times: Floats, contents: ParseResult) -> Floats:
    """One sensor's times, made to run forwards: on through a board's restart, and spread where the clock is coarse."""
    gaps, usual = np.diff(times), usual_gap(times)
    if (gaps < 0).any():
        contents.warn("time runs backwards, as when a board restarts or a new trial begins: it was counted on")
        times = times + np.concatenate([[0.0], np.cumsum(np.where(gaps < 0, usual - gaps, 0.0))])
        times = np.maximum.accumulate(np.round(times, 6))
    if usual and 20 * np.count_nonzero(gaps == 0) > len(gaps):
        contents.note("rows that share a time stamp were spread evenly over its tick")
        _, first, counts = np.unique(times, return_index=True, return_counts=True)
        tick = float(np.min(np.diff(times[first]), initial=usual))
        times = np.round(times + (np.arange(len(times)) - first.repeat(counts)) / counts.repeat(counts) * tick, 6)
    return times
