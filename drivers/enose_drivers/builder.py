"""From a live node's named values to readings, for serial lines and MQTT alike. No I/O, and no clock."""

import math
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from enose_drivers import cells, schema
from enose_drivers.bosch import lines as sketch
from enose_drivers.bosch.cycles import COLUMNS, GAS_COLUMNS, CycleAssembler
from enose_drivers.driver import Driver, NodeSettings
from enose_drivers.reading import Floats, Layout
from enose_drivers.schema import units
from enose_drivers.schema.names import WEATHER, Column, Role, squash

AGREEMENT = 3
"""Records in a row that must bring the same new names, so that one stray record changes nothing."""
CYCLES = Layout(COLUMNS, kind="bme688")


class Values(NamedTuple):
    values: Floats
    layout: Layout


def number(cell: str) -> float | None:
    """NaN for a value that the node says is missing, and None for text. No node groups its thousands."""
    value = cells.number(cell, "." if "." in cell else ",")
    return value if value is None or math.isfinite(value) else math.nan


class ReadingBuilder:
    """A column is a channel from its first value on, and the driver's memory keeps it one across restarts."""

    def __init__(self, settings: NodeSettings, driver: Driver, sort: bool = False) -> None:
        """With `sort` the channels go by name, for a source whose order may change."""
        self._sort, self._sensor = sort, sys.maxsize
        self._settings, self._driver, self._memory = settings, driver, driver.context.memory
        self.trouble: str | None = None
        """Why the last record gave no reading."""
        self._known: dict[str, str] = dict.fromkeys(map(str, self._memory.get("columns") or ()), "0")
        """Each name that has had a value, with one of its cells."""
        self._seen: set[str] = set()
        self._new: tuple[set[str], int] = set(), 0
        self._basis: object = None
        self._columns: list[Column] = []
        self._kept: list[Column] = []
        self._layout = Layout(())
        self._assembler = CycleAssembler()
        self._unit_titles: list[str] = []
        self._started = False

    @property
    def choices(self) -> schema.Choices:
        return self._settings.choices(self._driver.context.needed)

    def restart(self) -> None:
        """The node has named its columns anew, so the next record's count at once."""
        self._started = False

    def add(self, record: Mapping[str, str]) -> Values | None:
        self._learn(record)
        values = [self._value(record, column) for column in self._kept]
        if not any(column.role == "gas" and value == value for column, value in zip(self._kept, values, strict=True)):
            self.trouble = "has no number for any gas channel"
            return None
        self._started = True
        by_role = {column.role: record.get(column.title, "") for column in reversed(self._columns)}
        if not self._is_followed(by_role.get("sensor", by_role.get("chip", ""))):
            return None
        if "step" in by_role and (gas := schema.resistance(self._kept)):
            return self._step(record, by_role, gas)
        if missing := sum(map(math.isnan, values)):
            self._driver.counters["missing_values"] += missing
        self.trouble = None
        return Values(np.array(values), self._layout)

    def add_step(self, step: sketch.HeaterStep) -> Values | None:
        if not self._is_followed(str(step.sensor)):
            return None
        self.trouble = "has heater steps that make no whole cycle; it must send steps 0 to 9 of a parallel profile"
        cycle = self._assembler.add(*step[:6]) if step.usable else None
        if self._assembler.dropped:
            self._driver.counters["dropped_cycles"] += self._assembler.dropped
            self._assembler.dropped = 0
        if cycle is None:
            return None
        self.trouble = None
        self._driver.notes.setdefault("columns", "Heater steps, put together as gas_0 to gas_9.")
        return Values(cycle.values, CYCLES)

    def _is_followed(self, sensor: str) -> bool:
        """Unless the owner has chosen one, the lowest number so far: it may be the node's own, and the only one."""
        if not (sensor.isascii() and sensor.isdigit() and len(sensor) < 19):
            return True
        chosen = self._settings.sensor_index
        if (followed := min(int(sensor), self._sensor) if chosen is None else chosen) != self._sensor:
            self._sensor, self._assembler = followed, CycleAssembler()
        if int(sensor) != self._sensor:
            self.trouble = self.trouble or f"is from other sensors, such as {sensor}; set `sensor_index`"
        return int(sensor) == self._sensor

    def _step(self, record: Mapping[str, str], by_role: Mapping[Role, str], gas: Column) -> Values | None:
        """Its time, in whatever unit, serves only to notice a gap or a reboot."""
        weather = {column.name: self._value(record, column) for column in self._kept if column.role in WEATHER}
        flags = [record.get(column.title, "").lower() for column in self._columns if column.role == "valid"]
        try:
            status = sketch.status_bits(by_role["status"]) if "status" in by_role else sketch.USABLE
            step = int(by_role["step"])
        except ValueError:
            self.trouble = "has a step or a status that is no whole number; see `roles`"
            return None
        usable = {"0", "false"}.isdisjoint(flags) if flags else status & sketch.USABLE == sketch.USABLE
        time, ohms = number(by_role.get("time", "")), self._value(record, replace(gas, name=GAS_COLUMNS[0]))
        celsius, percent, pressure = (weather.get(name, math.nan) for name in WEATHER)
        seconds, sensor = math.nan if time is None else time, self._sensor
        return self.add_step(sketch.HeaterStep(seconds, step, ohms, celsius, percent, pressure, sensor, usable))

    def _value(self, record: Mapping[str, str], column: Column) -> float:
        value = number(record.get(column.title, ""))
        return math.nan if value is None else float(units.converted(np.array(value), column))

    def _learn(self, record: Mapping[str, str]) -> None:
        filled = {name: cell for name, cell in record.items() if not cells.is_missing(cell)}
        if new := filled.keys() - self._known.keys():
            self._new = new, self._new[1] + 1 if new == self._new[0] else 1
            if not self._started or self._new[1] >= AGREEMENT:
                self._known = {
                    name: filled.get(name) or self._known[name]
                    for name in record
                    if name in filled or name in self._known
                }
        else:
            self._new = set(), 0
        if unseen := (filled.keys() & self._known.keys()) - self._seen:
            self._known |= {name: filled[name] for name in unseen}
            self._seen = (self._seen | unseen) & self._known.keys()
            self._memory["columns"] = sorted(self._seen)
            self._basis = None
        stated = {name: filled[name] for name in self._unit_titles if name in filled}
        if (basis := (stated, self._driver.context.needed, len(self._known))) != self._basis:
            self._known |= stated
            self._assign(record)
            self._basis = basis

    def _assign(self, record: Mapping[str, str]) -> None:
        choices, known = self.choices, self._known
        asked = {name.casefold() for name in (*choices.needed, *choices.channels)}
        titles = [*known, *(name for name in record if name not in known)]
        columns = schema.by_name(known, titles, choices)
        for column in columns:
            value = number(known.get(column.title, ""))
            if column.role == "step" and squash(column.title) == "gasindex" and (value or 0) > 15:
                column.role = "gas"  # Sensirion's, which runs to 500
            is_channel = column.role in ("gas", *WEATHER) and column.title.casefold() not in asked
            if is_channel and (value is None or column.title not in known):
                column.leave_out("text" if value is None else "no values")
        absent = schema.overrule(columns, choices)
        schema.find_units(columns, known)
        self._columns, self._unit_titles = columns, [name for name in known if units.is_unit(name)]
        kept = {column.name.casefold(): column for column in reversed(columns) if column.role in ("gas", *WEATHER)}
        self._kept = sorted(kept.values(), key=lambda column: column.name if self._sort else column.at)
        if (layout := Layout(tuple(column.name for column in self._kept))) != self._layout:
            self._layout = layout
        self._driver.notes["columns"] = "; ".join(schema.describe(columns))
        self._driver.warnings.pop("columns", None)
        if absent:
            self._driver.warnings["columns"] = (
                f"the configuration names what the node does not send: {', '.join(absent)}"
            )
