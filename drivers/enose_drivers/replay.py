"""A file as a sensor."""

import asyncio
from collections.abc import AsyncGenerator, Collection
from pathlib import Path
from typing import Literal

from pydantic import Field

from enose_drivers.driver import ColumnSettings, Context, Driver
from enose_drivers.errors import BadFile
from enose_drivers.files import Options, ParseResult, read_file
from enose_drivers.reading import Layout, Reading, Recording


class ReplaySettings(ColumnSettings):
    """The keys after `speed` are the options of `enosed replay`."""

    driver: Literal["replay"] = "replay"
    path: Path
    speed: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    sensor: str | int | None = None
    rate: float | None = Field(default=None, ge=1e-6, le=1e5)
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    columns: tuple[str, ...] = ()
    sheet: str | None = None
    heater_profile: str | None = None
    duty_cycle: str | None = None

    def layout(self, needed: Collection[str] = ()) -> Layout | None:
        try:
            return self.read(needed)[0].layout
        except BadFile:
            return None

    def read(self, needed: Collection[str] = ()) -> tuple[Recording, ParseResult]:
        """The stream to play, and what the user should know of it."""
        contents = read_file(
            self.path,
            Options(needed=needed, **self.model_dump(exclude={"driver", "path", "speed", "sensor", "min_confidence"})),
        )
        first, *others = contents.select(None if self.sensor is None else str(self.sensor))
        if others:
            contents.warn(f"it has {len(others) + 1} sensors, and {first.name!r} is played; `sensor` picks another")
        return first.recording, contents


class ReplayDriver(Driver):
    """Gives the readings with their own times, spaced as they were taken."""

    def __init__(self, settings: ReplaySettings, context: Context) -> None:
        super().__init__(context)
        self.settings = settings

    async def readings(self) -> AsyncGenerator[Reading, None]:
        clock = self.context.clock
        usual, opened = Driver.timeout, clock.now()
        self.timeout = 600.0 * clock.speed  # a large file takes real time to read
        try:
            recording, contents = await asyncio.to_thread(self.settings.read, self.context.needed)
        except BadFile as error:
            hint = " In the configuration, write --time-unit as time_unit, and so on." if " --" in str(error) else ""
            raise BadFile(f"{error}{hint}") from None
        self.notes["columns"] = "; ".join(contents.notes)
        if contents.warnings:
            self.warnings["file"] = f"{self.settings.path.name}: {'; '.join(contents.warnings)}"
        self.baseline = dict(recording.baseline) if recording.baseline else None
        due, last = clock.now(), float(recording.times[0])
        loading = due - opened
        for reading in recording:
            wait = max(reading.time - last, 0.0) / self.settings.speed
            due, last = due + wait, reading.time
            self.timeout = max(due - clock.now(), 0.0) + usual + loading  # a pause in the file is no fault
            loading = 0.0
            await clock.sleep(max(due - clock.now(), 0.0))
            yield reading
