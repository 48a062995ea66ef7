"""Choosing among a table's time columns, and settling their unit."""

from collections.abc import Mapping
from datetime import UTC

import numpy as np

from enose_drivers.errors import BadFile
from enose_drivers.files import timestamps
from enose_drivers.files.results import Codes, Options, ParseResult
from enose_drivers.files.tables.loading import ParsedColumns
from enose_drivers.files.timestamps import Times
from enose_drivers.schema.names import SECONDS, Column


def table_times(
    table: ParsedColumns,
    columns: list[Column],
    sensors: Mapping[str, Codes],
    options: Options,
    contents: ParseResult,
    place: str,
    is_native: bool,
    cautious: bool,
) -> Times | None:
    """The time of each row, or None if the table has none. In a recording (`is_native`) it is seconds as given."""
    columns = [column for column in columns if column.role == "time" and np.isfinite(table.values[column.at]).any()]
    dated = _stamped(table, [column for column in columns if column.at in table.stamps], options)
    counters = [column for column in columns if column.at not in table.stamps]
    if not counters:
        return dated if dated and _moves(dated) else _day_only(dated, options)
    if clock := _in_parts(table, counters, options):
        return clock
    column = max(counters, key=lambda column: len(np.unique(table.values[column.at])))
    values, rows = table.values[column.at], max(sensors.values(), key=len)
    unit = options.time_unit or column.unit
    gap = timestamps.usual_gap(values[rows])
    if is_native and (unit == "s" or not (unit or timestamps.is_day_number(values[0], gap))):
        return Times(values, 0.0, UTC)
    unit = unit or timestamps.guess_unit(values, gap, cautious)
    restarts = bool((np.diff(values[rows]) < 0).any())
    if dated and _moves(dated) and (unit is None or restarts):
        return dated
    if unit is None and column.title.lower() == "time" and not options.foreign:
        unit = "s"  # a recording with a further column or two
    if unit is None and options.rate:
        unit = next((unit for unit, seconds in SECONDS.items() if 0.5 < gap * seconds * options.rate < 2), None)
    if unit is None:
        raise BadFile(
            f"{place}: column {column.title!r} goes up by {gap:g} a reading. In which unit? "
            "Say --time-unit s, ms, us, min or h."
        )
    contents.note(f"{column.title} is in {unit}")
    counted = timestamps.counted(values, SECONDS[unit])
    others = [dated, *(timestamps.counted(table.values[other.at], 1.0) for other in counters if other is not column)]
    for other in others:
        if other and other.epoch is not None and counted.epoch is None:
            offsets = other.seconds - counted.seconds
            if len(known := offsets[np.isfinite(offsets)]):
                return Times(counted.seconds, other.epoch + float(known[0]), other.zone)
    return counted


def _in_parts(table: ParsedColumns, columns: list[Column], options: Options) -> Times | None:
    """A time of day that has a column each for hours and minutes, and perhaps seconds."""
    parts = {column.unit or "": table.values[column.at] for column in columns}
    if options.time_unit or set(parts) not in ({"h", "min"}, {"min", "s"}, {"h", "min", "s"}):
        return None
    if any(np.nanmax(values) >= 60 or (unit != "s" and (values % 1 > 0).any()) for unit, values in parts.items()):
        return None  # one time, given in several units
    seconds = np.sum([values * SECONDS[unit] for unit, values in parts.items()], axis=0)
    return _from_zero(Times(timestamps.past_midnight(seconds)))


def _stamped(table: ParsedColumns, columns: list[Column], options: Options) -> Times | None:
    """Dates and times of day, from one column or from one each."""
    days = seconds = zone = None
    for column in columns:
        codes, clock = table.values[column.at].T
        if days is None and np.isfinite(codes).any():
            days = table.stamps[column.at].midnights(codes, options.date_order)
        if seconds is None and np.isfinite(clock).any():
            # A spreadsheet shows midnight as the bare date.
            seconds = np.where(np.isnan(clock) & np.isfinite(codes), 0.0, clock)
            zone = table.stamps[column.at].zone
    if days is None:
        return None if seconds is None else _from_zero(Times(timestamps.past_midnight(seconds)))
    return _from_zero(Times(days if seconds is None else days + seconds, 0.0, zone))


def _from_zero(clock: Times) -> Times | None:
    known = clock.seconds[np.isfinite(clock.seconds)]
    if not len(known):
        return None
    first = float(known.min())
    return Times(np.round(clock.seconds - first, 6), None if clock.epoch is None else first, clock.zone)


def _moves(clock: Times) -> bool:
    """Whether it tells readings apart, which bare dates do not."""
    return len(clock.seconds) == 1 or 0 < timestamps.usual_gap(clock.seconds) < timestamps.DAY


def _day_only(dated: Times | None, options: Options) -> Times | None:
    if dated is None or not options.rate:
        return None
    seconds = dated.seconds.copy()
    for day in np.unique(seconds[np.isfinite(seconds)]):
        rows = dated.seconds == day
        seconds[rows] += np.arange(np.count_nonzero(rows)) / options.rate
    return dated._replace(seconds=seconds)
