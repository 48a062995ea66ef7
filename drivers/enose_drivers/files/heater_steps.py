"""Gathering the heater steps of one session into a stream of cycles for each sensor."""

import math
from array import array
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from enose_drivers.bosch.cycles import COLUMNS, STITCHED, CycleAssembler
from enose_drivers.bosch.profiles import STANDARD_PROFILES, STEPS, DutyCycle, HeaterProfile
from enose_drivers.errors import BadFile
from enose_drivers.files import timestamps
from enose_drivers.files.results import (
    MAX_SENSORS,
    MAX_TAGS,
    MAX_VALUES,
    NothingToRead,
    ParseResult,
    Stream,
    Tag,
    too_many_values,
)
from enose_drivers.reading import Layout, Recording

Setup = tuple[HeaterProfile, DutyCycle]
Setups = Mapping[Any, Setup]

_MISSED_STEPS = 1


@dataclass
class _SensorCycles:
    assembler: CycleAssembler
    chip: str
    times: "array[float]" = field(default_factory=lambda: array("d"))
    spans: "array[float]" = field(default_factory=lambda: array("d"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    codes: "array[int]" = field(default_factory=lambda: array("q"))
    start: str | None = None


class CycleCollector:
    def __init__(
        self, contents: ParseResult, kind: str | None = None, setups: Setups | None = None, name: str = ""
    ) -> None:
        self._contents, self._kind, self._setups, self._name = contents, kind, setups or {}, name
        self._sensors: dict[Any, _SensorCycles] = {}
        self._tags: dict[Hashable, int] = {}
        self._steps: set[float] = set()
        self._rows = self._cycles = 0

    def add(
        self,
        sensor: Any,
        time: float,
        step: Any,
        gas: float,
        temperature: float,
        humidity: float,
        pressure: float,
        tag: Hashable = 0,
        error: float = 0,
        clock: float = 0,
        chip: float = 0,
    ) -> None:
        """One row. `error` is Bosch's code, negative for a row that is of no use; `clock` is Unix time, or 0."""
        state = self._sensors.get(sensor) or self._new_sensor(sensor, chip)
        self._rows += 1
        if not self._cycles and len(self._steps) < 100:
            self._steps.add(step)
        if error < 0:
            return
        if error == _MISSED_STEPS:
            state.assembler.interrupt()
        if cycle := state.assembler.add(time, step, gas, temperature, humidity, pressure, tag):
            state.times.append(cycle.time)
            state.spans.append(time - cycle.time)
            state.values.frombytes(cycle.values.tobytes())
            state.codes.append(self._tags.setdefault(cycle.tag, len(self._tags)))
            if clock and not state.start:
                state.start = timestamps.iso(clock - (time - state.times[0]))
            self._cycles += 1
            if self._cycles * (len(COLUMNS) + 1) > MAX_VALUES:
                raise too_many_values(self._contents.name)
            if len(self._tags) > MAX_TAGS:
                raise BadFile(f"{self._contents.name} has more than {MAX_TAGS} labels, the limit. Is it damaged?")

    def _new_sensor(self, sensor: Any, chip: float) -> _SensorCycles:
        if len(self._sensors) == MAX_SENSORS:
            raise BadFile(f"{self._contents.name} has more than {MAX_SENSORS} sensors, the limit. Is it damaged?")
        return self._sensors.setdefault(sensor, _SensorCycles(CycleAssembler(), _whole(chip) if chip else ""))

    def finish(self, name_tags: Callable[[list[Any]], list[Tag]] = list, known: Collection[Setup] = ()) -> list[Stream]:
        """The sensors' streams. Raises `NothingToRead`.

        `name_tags` is given the tags that occur. `known` are the set-ups of the file's other sessions.
        """
        for state in self._sensors.values():
            state.assembler.interrupt()
        if not self._cycles:
            raise NothingToRead(f"{self._contents.name} holds no complete heater cycle: {self._why_none()}.")
        prefix = f"{self._name}: " if self._name else ""
        self._contents.note(f"{prefix}{self._rows} rows, {self._cycles} complete cycles")
        if dropped := sum(state.assembler.dropped for state in self._sensors.values()):
            self._contents.warn(f"{prefix}{dropped} cycle(s) skipped, whose steps are cut off, missing or invalid")
        tags = tuple(name_tags(list(self._tags)))
        return [self._stream(sensor, tags, known) for sensor in sorted(self._sensors) if self._sensors[sensor].times]

    def _why_none(self) -> str:
        if not self._rows:
            return "it has no rows of measurements"
        absent = ", ".join(str(step) for step in range(STEPS) if step not in self._steps)
        why = f"a cycle is steps 0 to 9 in a row, and in its {self._rows} rows steps are missing from every one"
        return f"{why} (no row has step {absent})" if absent else why

    def _stream(self, sensor: Any, tags: tuple[Tag, ...], known: Collection[Setup]) -> Stream:
        state = self._sensors[sensor]
        spans = np.frombuffer(state.spans)
        usual = float(np.median(spans))
        # The assembler judges a cycle by those before it, so it cannot know whether the first was stitched.
        skip = int(len(spans) > 2 and spans[0] > STITCHED * usual > 0)
        if skip:
            self._contents.warn("a first cycle was skipped, which is stitched from two")
        setup = self._checked(self._setups[sensor], usual, known) if sensor in self._setups else None
        seconds = np.frombuffer(state.times)[skip:]
        recording = Recording(
            Layout(COLUMNS, self._kind, *(part.name for part in setup or ())),
            timestamps.repair(seconds, self._contents) if np.isfinite(seconds).all() else seconds,
            np.frombuffer(state.values).reshape(-1, len(COLUMNS))[skip:],
            state.start,
        )
        name = sensor if isinstance(sensor, str) else _whole(sensor)
        return Stream(recording, tags, np.frombuffer(state.codes, np.int64)[skip:], name, state.chip, self._name)

    def _checked(self, stated: Setup, span: float, known: Collection[Setup]) -> Setup | None:
        """A board can run another configuration than the one that was filed with its readings."""
        if _lasts(stated[0], span) or not any(_lasts(profile, span) for profile in STANDARD_PROFILES.values()):
            return stated
        fitting = {setup for setup in known if _lasts(setup[0], span)}
        setup = fitting.pop() if len(fitting) == 1 else None
        cure = f"taken as {setup[0].name}, like the other recordings" if setup else "name it with --heater-profile"
        self._contents.warn(f"{self._name or 'the file'} states {stated[0].name}, but is timed like another: {cure}")
        return setup


def _lasts(profile: HeaterProfile, span: float) -> bool:
    """Whether `span` is its time from the end of step 0 to the end of step 9."""
    expected = sum(count for _, count in profile.steps[1:]) * profile.time_base / 1000
    return abs(span - expected) <= 0.03 * expected + 0.15


def _whole(number: float) -> str:
    return str(int(number)) if math.isfinite(number) else ""
