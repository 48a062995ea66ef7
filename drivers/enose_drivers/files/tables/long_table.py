"""Long tables, as Home Assistant and InfluxDB export them: each row has a time, a channel's name, and one value."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from enose_drivers import cells, records, schema
from enose_drivers.errors import BadFile
from enose_drivers.files import timestamps
from enose_drivers.files.results import Options, ParseResult, Stream
from enose_drivers.files.tables.grid import SAMPLE_ROWS, Grid
from enose_drivers.files.tables.loading import Loader, ParsedColumns
from enose_drivers.files.tables.timing import table_times
from enose_drivers.reading import MAX_COLUMNS
from enose_drivers.schema import units
from enose_drivers.schema.names import WORDS, Column, squash

_VALUES = ("value", "val", "state", "reading", "mean", "payload")
_NAMES = (
    *("entityid", "entity", "statisticid", "topic", "field", "metric", "channel", "parameter", "variable", "key"),
    *("measurement", "quantity", "sensor", "sensorname", "sensorid"),
)
_TIME = "time (s)"


class WideTable(NamedTuple):
    grid: Grid
    header: list[str]
    clock: timestamps.Times | None

    def dated(self, stream: Stream) -> Stream:
        if self.clock is None or self.clock.epoch is None:
            return stream
        start = timestamps.iso(self.clock.epoch + stream.recording.times[0], self.clock.zone)
        return replace(stream, recording=replace(stream.recording, start=start))


def pivot(grid: Grid, header: list[str], options: Options, contents: ParseResult) -> WideTable | None:
    """The table with a column for each channel, or None if it has that already."""
    columns = schema.by_name({}, header, options)
    schema.overrule(columns, schema.Choices(roles={k: v for k, v in options.roles.items() if not v.startswith("gas")}))
    if not (found := _name_and_value(grid, columns)):
        return None
    name, value = found
    unit = next((column for column in columns if units.is_unit(column.title)), None)
    others = [each for each in columns if each.role in ("sensor", *WORDS) and each is not name and each is not value]
    times = [each for each in columns if each.role == "time"] or [each for each in columns if _ticks(grid, each)]
    read = [replace(each, role="time") for each in times] + [replace(value, role="value")]
    read += [replace(each, role="label") for each in (name, *others, *filter(None, [unit]))]
    loaded = [next((each for each in read if each.at == at), Column(at, "", "other", "")) for at in range(len(header))]
    table = Loader(grid, loaded, options, contents, strict=False).load()
    codes = table.values[name.at].astype(np.intp)
    rows_of = {str(code): np.flatnonzero(codes == code) for code in np.unique(codes)}
    clock = table_times(table, loaded, rows_of, options, contents, grid.place, False, cautious=False)
    titles = [word.removeprefix("sensor.") for word in table.words[name.at].words]
    channels = {
        titles[int(code)]: rows for code, rows in rows_of.items() if np.isfinite(table.values[value.at][rows]).any()
    }
    if len(channels) > MAX_COLUMNS:
        raise BadFile(f"{grid.place} has more than {MAX_COLUMNS} names under {name.title!r}. Export fewer.")
    contents.note(f"a row for each {name.title!r}, with its {value.title!r}")
    wide = [_TIME] * bool(clock) + [each.title for each in others] + list(channels)
    with_unit = (row for row in grid.sample if row[value.at][-1:].isalpha() and cells.is_number(row[value.at]))
    stated = {row[name.at].removeprefix("sensor."): row[value.at] for row in with_unit}
    if unit:
        stated |= {
            title: table.words[unit.at].words[int(table.values[unit.at][rows[0]])] for title, rows in channels.items()
        }
    found_rows = _gather(table, name, value, others, titles, channels.keys(), clock, options)
    rows = [(number, [record.get(title, "") for title in wide]) for number, record in enumerate(found_rows, 1)]
    if not rows:
        raise BadFile(
            f"{grid.place} has no gas channel among {schema.listed(list(channels))}. If one is, say --role NAME=gas."
        )
    sample = [row for _, row in rows[:SAMPLE_ROWS]]
    return WideTable(
        Grid(grid.place, wide, [stated.get(title, "") for title in wide], len(wide), sample, iter(rows)), wide, clock
    )


def _name_and_value(grid: Grid, columns: list[Column]) -> tuple[Column, Column] | None:
    by_key = {squash(column.title): column for column in reversed(columns)}
    gases = [each for each in columns if each.role == "gas" and grid.column(each.at) and not _is_words(grid, each)]
    gases = [each for each in gases if squash(each.title) != "table" and not cells.is_stamp(grid.column(each.at)[0])]
    value = next((by_key[key] for key in _VALUES if key in by_key), gases[0] if len(gases) == 1 else None)
    if value is None or any(each is not value for each in gases):
        return None
    words = [each for each in columns if each is not value and _is_words(grid, each) and not each.chosen]
    for key in _NAMES if squash(value.title) in _VALUES else ():
        if by_key.get(key) in words:
            return by_key[key], value
    for column in words:  # under any other title, the names show by taking turns
        sample = grid.column(column.at)
        turns = sum(a != b for a, b in pairwise(sample))
        if (
            column.role in ("gas", "other")
            and not units.is_unit(column.title)
            and 2 * turns > len(sample) > 2 * len(set(sample))
        ):
            return column, value
    return None


def _is_words(grid: Grid, column: Column) -> bool:
    return bool(grid.column(column.at)) and grid.is_text(column.at)


def _ticks(grid: Grid, column: Column) -> bool:
    """Whether it holds dates or times that change, which those of a query's range do not."""
    sample = grid.column(column.at)
    return len(set(sample)) > 1 and cells.is_stamp(sample[0])


def _gather(
    table: ParsedColumns,
    name: Column,
    value: Column,
    others: list[Column],
    titles: list[str],
    channels: Collection[str],
    clock: timestamps.Times | None,
    options: Options,
) -> Iterator[records.Record]:
    values, codes = table.values[value.at], table.values[name.at]
    seconds = clock.seconds if clock else np.zeros(len(values))
    words = {column.title: (table.words[column.at].words, table.values[column.at]) for column in others}
    sensor = next((table.values[column.at] for column in others if column.role == "sensor"), np.zeros(len(values)))
    for own in np.unique(sensor):
        gatherer, rows = records.Gatherer(options), np.flatnonzero((sensor == own) & np.isfinite(seconds))
        for row in rows[np.argsort(seconds[rows], kind="stable")].tolist():
            if (title := titles[int(codes.item(row))]) in channels:
                stamp = {_TIME: repr(seconds.item(row))} | {
                    key: said[int(of[row])] for key, (said, of) in words.items()
                }
                yield from (
                    each.record for each in gatherer.add(seconds.item(row), {title: repr(values.item(row))}, stamp)
                )
        yield from (each.record for each in gatherer.flush())
