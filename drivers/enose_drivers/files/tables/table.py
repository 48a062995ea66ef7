"""A table as streams, whether a row is a reading or a heater step."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from enose_drivers import schema
from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.bosch.lines import USABLE
from enose_drivers.errors import BadFile
from enose_drivers.files import timestamps
from enose_drivers.files.bosch import tags
from enose_drivers.files.heater_steps import CycleCollector
from enose_drivers.files.recording_format import Preamble, unquoted
from enose_drivers.files.results import MAX_SENSORS, MAX_TAGS, Codes, NothingToRead, Options, ParseResult, Stream, Tag
from enose_drivers.files.tables import long_table
from enose_drivers.files.tables.columns import assign_roles
from enose_drivers.files.tables.grid import Grid
from enose_drivers.files.tables.headerless import name_columns
from enose_drivers.files.tables.loading import Loader, ParsedColumns
from enose_drivers.files.tables.timing import table_times
from enose_drivers.reading import Floats
from enose_drivers.schema import names, units
from enose_drivers.schema.names import WEATHER, WORDS, Column, Role

_OF_SENSOR = re.compile(r"((?:sensor|bme(?:68[08]|690)?|s)[ _]?(\d+))[ _.:-]+(.+)", re.IGNORECASE)
_BLOCK = 50_000
_VERDICTS = ("status", "state", "quality", "grade", "result")
_STATUS = re.compile(r"(?:0x)?[\da-f]{2}|ok|valid|ready|true|false", re.IGNORECASE)
_LIKELY = {"temperature": (-50, 150, "°C"), "humidity": (0, 110, "%"), "pressure": (300, 1100, "hPa")}


def read_table(grid: Grid, options: Options, contents: ParseResult, preamble: Preamble | None = None) -> list[Stream]:
    preamble = preamble or Preamble()
    header = _header(grid, options, contents)
    if not (preamble.version or options.columns) and (wide := long_table.pivot(grid, header, options, contents)):
        return [wide.dated(stream) for stream in _read_wide(wide.grid, wide.header, options, contents, preamble)]
    return _read_wide(grid, header, options, contents, preamble)


def _read_wide(
    grid: Grid, header: list[str], options: Options, contents: ParseResult, preamble: Preamble
) -> list[Stream]:
    own = preamble.version is not None
    columns, sensors = _columns_by_sensor(grid, header, options, contents, own)
    shaped = names.is_recording([column.title for column in columns if column.role != "other"])
    is_native = own or (shaped and not options.foreign)
    table = Loader(grid, columns, options, contents, strict=own or shaped).load()
    for column in () if own or options.in_dataset else columns:
        if column.role in ("gas", *WEATHER) and not column.chosen and np.isnan(table.values[column.at]).all():
            column.leave_out("no values")
    if not any(column.role == "gas" for column in columns):
        raise NothingToRead(f"{grid.place} holds no readings: its gas columns are empty.")
    _describe(columns, grid, contents)
    reader = _StreamBuilder(table, columns, contents, grid.place, is_native)
    clock = table_times(table, columns, reader.of_sensors(), options, contents, grid.place, is_native, cautious=shaped)
    if reader.having("step"):
        try:
            return reader.cycles(clock, sensors)
        except NothingToRead:
            if len(sensors) > 1 or len(reader.having("gas")) < 2:
                raise
        contents.warn("the heater steps make no whole cycle, so each row is a reading, and the resistance mixes steps")
    return list(reader.readings(clock, preamble))


def _header(grid: Grid, options: Options, contents: ParseResult) -> list[str]:
    given = ["" if name == "-" else name for name in options.columns]
    header = given or grid.header or name_columns(grid, options, contents)
    if header is grid.header:
        return header
    width, filled = len(header), max(at + 1 for at in range(grid.width) if grid.column(at))
    if width < filled and not filled % width and not grid.header:
        contents.note(f"no header: each line is {filled // width} readings of {width} values")
        grid.rows = (
            (number, part)
            for number, row in grid.rows
            for part in ([row[at : at + width] for at in range(0, filled, width)] if len(row) >= filled else [row])
        )
        grid.sample, grid.width = [row[:width] for row in grid.sample], width
    elif not filled <= width <= grid.width:
        raise BadFile(f"{grid.place} has {filled} columns, but --columns names {width}. Write - for one to leave out.")
    return header


def _columns_by_sensor(
    grid: Grid, header: list[str], options: Options, contents: ParseResult, own: bool
) -> tuple[list[Column], dict[str, list[Column]]]:
    """A wide log repeats its columns for each sensor: `Sensor1_GasIndex`, `Sensor2_GasIndex`."""
    parts = [_OF_SENSOR.fullmatch(title) for title in header]
    if own or not any(part and names.column_of(part[3]).role == "step" for part in parts):
        columns = assign_roles(grid, header, options, contents, own)
        return columns, {"": columns}
    sensors = {}
    for sensor in dict.fromkeys(part[2] for part in parts if part):
        view = [title if not part else part[3] * (part[2] == sensor) for title, part in zip(header, parts, strict=True)]
        sensors[sensor] = assign_roles(grid, view, options, contents, own)
        if not any(column.role == "step" for column in sensors[sensor]):
            raise BadFile(f"{grid.place} has a heater step for other sensors, but none for sensor {sensor}. Add one.")
    first = next(iter(sensors.values()))
    columns = [replace((sensors[part[2]] if part else first)[at], title=header[at]) for at, part in enumerate(parts)]
    return columns, {
        sensor: [column for column, part in zip(columns, parts, strict=True) if not part or part[2] == sensor]
        for sensor in sensors
    }


def _describe(columns: list[Column], grid: Grid, contents: ParseResult) -> None:
    for line in schema.describe([each for each in columns if each.title or grid.column(each.at) or not grid.header]):
        contents.note(line)
    for column in columns:
        if column.role in ("other", "status") and grid.is_text(column.at) and not column.chosen:
            _describe_text(column.title, grid.column(column.at), contents)


def _describe_text(title: str, sample: list[str], contents: ParseResult) -> None:
    """Of a column of text that was left out: it may be labels, or numbers in a form that is not understood."""
    unknown = names.column_of(title).role in ("gas", "time", *WEATHER)
    verdict = names.squash(title) in _VERDICTS and not _STATUS.fullmatch(sample[0])
    if (unknown or verdict) and len(set(sample)) <= max(2, len(sample) // 4):
        contents.text_columns.append(title)
    if unknown and any(map(str.isdigit, sample[0][:2])):
        contents.warn(f"column {title!r} left out: {sample[0][:30]!r} is no number")


class _StreamBuilder:
    def __init__(
        self, table: ParsedColumns, columns: list[Column], contents: ParseResult, place: str, is_native: bool
    ) -> None:
        self._table, self._columns, self._contents = table, columns, contents
        self._place, self._is_native = place, is_native
        self._length = len(next(iter(table.values.values())))
        self._tags, self._codes = self._read_tags()

    def having(self, *roles: Role, among: list[Column] | None = None) -> list[Column]:
        return [column for column in among or self._columns if column.role in roles]

    def of_sensors(self) -> dict[str, Codes]:
        """The rows of each sensor."""
        for column in self.having("sensor"):
            words = self._table.words[column.at].words
            sensors, code = np.unique(words, return_inverse=True)
            of_row = code[self._table.values[column.at].astype(int)]
            present = np.unique(of_row)
            if len(present) > MAX_SENSORS:
                raise BadFile(f"{self._place}: {column.title!r} names more than {MAX_SENSORS} sensors. Split the file.")
            return {str(sensors[at]): np.flatnonzero(of_row == at) for at in present}
        return {"": np.arange(self._length)}

    def _read_tags(self) -> tuple[tuple[Tag, ...], Codes]:
        columns = self.having(*WORDS)
        if not columns:
            return (Tag(),), np.zeros(self._length, np.int64)
        key = np.zeros(self._length, np.int64)
        for column in columns:
            key = key * (MAX_TAGS + 1) + self._table.values[column.at].astype(np.int64)
        _, firsts, codes = np.unique(key, return_index=True, return_inverse=True)
        if len(firsts) > MAX_TAGS:
            raise BadFile(f"{self._place} has more than {MAX_TAGS} labelled stretches, the limit. Split it.")
        said: dict[str, list[str | None]] = {role: [None] * len(firsts) for role in WORDS}
        for column in columns:
            words = self._table.words[column.at].words
            said[column.role] = [unquoted(words[int(code)]) or None for code in self._table.values[column.at][firsts]]
        found = [Tag(*words) for words in zip(*said.values(), strict=True)]
        if any(names.squash(column.title) == "labeltag" for column in self.having("label")):
            found = tags.name_table_tags(found)
        return tuple(found), codes

    def _values(self, column: Column) -> Floats:
        values = self._table.values[column.at]
        known = values[np.isfinite(values)]
        if column.role == "gas" and (not len(known) or (len(known) > 20 and np.ptp(known) == 0)):
            self._contents.note(f"{column.title} {'never changes' if len(known) else 'is empty'}")
        if self._is_native or not len(known):
            return values
        values = units.converted(values, column)
        if np.count_nonzero(np.isfinite(values)) < len(known):
            self._contents.warn("a resistance of 0 is a failed measurement, and was left empty")
        if column.role in WEATHER:
            (low, high, unit), usual = _LIKELY[column.role], np.nanmedian(values)
            if abs(usual - np.median(known)) > 0.01:
                self._contents.note(f"{column.title} was converted to {unit}")
            if not low <= usual <= high:
                self._contents.warn(f"{column.title} is about {usual:.4g}, hardly {unit}; --ignore leaves it out")
        return values

    def _timed(self, rows: Codes, clock: timestamps.Times | None) -> tuple[Codes, Floats, str | None]:
        """One sensor's rows in order, their seconds (NaN without a time column), and when they began."""
        if clock is None:
            return rows, np.full(len(rows), np.nan), None
        known = np.abs(clock.seconds[rows]) < timestamps.MAX_SECONDS
        if not known.all():
            self._contents.warn(f"{np.count_nonzero(~known)} row(s) skipped, which have no time")
            rows = rows[known]
        if not self._is_native:
            rows = rows[timestamps.in_order(clock.seconds[rows], self._contents)]
        seconds = clock.seconds[rows] if self._is_native else timestamps.repair(clock.seconds[rows], self._contents)
        return rows, seconds, clock.start(rows[0]) if len(rows) else None

    def readings(self, clock: timestamps.Times | None, preamble: Preamble) -> Iterator[Stream]:
        columns = self.having("gas", *WEATHER)
        values = np.empty((self._length, len(columns)))
        for at, column in enumerate(columns):
            values[:, at] = self._values(column)
            del self._table.values[column.at]
        for sensor, all_rows in self.of_sensors().items():
            rows, seconds, start = self._timed(all_rows, clock)
            if len(rows):
                mine = values if np.array_equal(rows, np.arange(len(values))) else values[rows]
                recording = preamble.recording([column.name for column in columns], seconds, mine)
                yield Stream(replace(recording, start=recording.start or start), self._tags, self._codes[rows], sensor)

    def cycles(self, clock: timestamps.Times | None, wide: dict[str, list[Column]]) -> list[Stream]:
        session, starts = CycleCollector(self._contents), {}
        for prefix, columns in wide.items():
            fields, errors = self._step_fields(columns), self._errors(columns)
            for name, all_rows in self.of_sensors().items():
                rows, seconds, start = self._timed(all_rows, clock)
                starts[prefix + name] = start
                for at in range(0, len(rows), _BLOCK):
                    part = rows[at : at + _BLOCK]
                    block = [seconds[at : at + _BLOCK], *(field[part] for field in (*fields, self._codes, errors))]
                    for row in zip(*(field.tolist() for field in block), strict=True):
                        session.add(prefix + name, *row)
        streams = session.finish(lambda codes: [self._tags[code] for code in codes])
        return [replace(stream, recording=replace(stream.recording, start=starts[stream.sensor])) for stream in streams]

    def _step_fields(self, columns: list[Column]) -> list[Floats]:
        """HeaterStep, ohms, temperature, humidity and pressure."""
        if not (resistance := schema.resistance(columns)):
            titles = schema.listed([column.title for column in self.having("gas", among=columns)])
            raise BadFile(
                f"{self._place} has a row per heater step. Which of {titles} is the resistance? "
                "Name it with --channels."
            )
        gas = replace(resistance, name=GAS_COLUMNS[0])
        steps = self._table.values[self.having("step", among=columns)[0].at]
        from_one = not (steps == 0).any() and (steps == 10).any()
        weather = [self.having(role, among=columns) for role in WEATHER]
        absent = np.full(self._length, np.nan)
        return [
            steps - from_one,
            self._values(gas),
            *(self._values(found[0]) if found else absent for found in weather),
        ]

    def _errors(self, columns: list[Column]) -> Floats:
        """Bosch's error code for each row, with -1 where the chip marked the conversion as invalid."""
        errors = np.zeros(self._length)
        for column in self.having("error", among=columns):
            errors = np.nan_to_num(self._table.values[column.at])
        for column in self.having("status", "valid", among=columns):
            words = [word.lower() for word in self._table.words[column.at].words]
            good = (f"{USABLE:x}", f"{USABLE:#x}", str(USABLE))
            usable = [word not in ("0", "false") if column.role == "valid" else word in good for word in words]
            if any(usable) or column.role == "valid":  # else the status is not Bosch's
                errors = np.where(np.array(usable)[self._table.values[column.at].astype(int)], errors, -1)
        return errors
