"""Recording a labelled sample from the live readings."""

import asyncio
import io
import math
from contextlib import suppress

from enose_drivers.clock import timestamp
from enose_drivers.files import RecordingWriter
from enose_drivers.reading import Reading
from enosed import labels
from enosed.bus import DaemonEvent, NewReading
from enosed.daemon.jobs import Job
from enosed.daemon.sampling import SamplingProtocol
from enosed.daemon.sensor import Sensor
from enosed.daemon.spool import Labelling, Spool
from enosed.errors import Failure
from enosed.status import WARMING, NoticeKind
from enosed.tasks import on_disk

FLUSH_EVERY = 2.0
"""Real seconds: the most that a power cut costs."""
LONGEST_FALSE_START = 5.0
"""Seconds that a recording waits for a sensor that would not open: two more attempts."""
LONGEST_OUTAGE = 60.0
"""Seconds that a recording waits for a sensor that has dropped out, or has to warm up again."""
MAX_VALUES = 1_000_000
"""Ends a recording before it is too large to read back on a Pi: two days of a BME688, or 17 hours of a ChemPro."""


class Recorder(Job):
    kind = "recording"

    def __init__(self, sensor: Sensor, labelling: Labelling, protocol: SamplingProtocol) -> None:
        super().__init__(sensor.name, sensor.bus, "Waiting for the sensor")
        self.sensor, self._labelling, self._protocol, self._clock = sensor, labelling, protocol, sensor.clock
        self.spool = Spool.new(sensor.folder)
        self._text = io.StringIO()
        self._writer: RecordingWriter | None = None
        self._last: Reading | None = None
        self._values = 0
        self._unattended = False
        self._paused_since: float | None = None
        self._timeout = LONGEST_FALSE_START
        self._cut_short: str | None = None

    def _on_event(self, event: DaemonEvent) -> None:
        if isinstance(event, NewReading) and not self.stopping.is_set():
            self._on_reading(event.reading)
        self._check_online()

    def _on_reading(self, reading: Reading) -> None:
        last, self._timeout = self._last, LONGEST_OUTAGE
        if reading.warmup > 0:
            self._wait_for_warmth(reading.warmup)
        elif last and reading.layout != last.layout:
            self._end("the sensor's channels changed")
        elif not math.isfinite(reading.time) or (last and reading.time < last.time):
            self._end("the sensor's clock jumped")
        else:
            self._keep(reading)

    def _check_online(self) -> None:
        if self.sensor.reading or not self.sensor.problem:
            return
        if self.sensor.ended:
            self._end(self.sensor.problem)
        elif self._paused_since is None:
            self._paused_since = self._clock.now()
            self.report(f"Waiting for the sensor: {self.sensor.problem}", self._protocol.done)

    def on_client_gone(self) -> None:
        """With nobody to follow the steps, or after a warm-up, the label would go to whatever air is there by then."""
        self._unattended = True
        warming = self.sensor.reading is not None and self.sensor.reading.warmup > 0
        if self._protocol.guided or (warming and not self._protocol.sampled):
            self.stopping.set()

    async def work(self) -> tuple[NoticeKind, str]:
        try:
            with self.sensor.bus.subscribed(self._on_event, self.sensor.name):
                self._check_online()
                await self._until_the_end()
            await self._flush()
            delivered = await on_disk(self.spool.deliver, self.sensor.folder.dataset)
        except OSError as error:
            raise Failure(
                f"Cannot write in {self.sensor.folder.path}: {error.strerror}. Once that is cured, what was saved so "
                "far joins the dataset at the next start or training."
            ) from None
        if delivered is None and self._cut_short:
            raise Failure(f"Nothing was recorded: {self._cut_short}")
        if delivered is None:
            return "stopped", "The recording was stopped before the sample. Nothing was kept."
        await self.sensor.recount()
        entry, recording = delivered
        span = recording.times[-1] - recording.times[0]
        return "recorded", f"Recorded {entry.label}: {len(recording)} readings in {span:.0f} s.{self._remarks()}"

    async def _until_the_end(self) -> None:
        while not self.stopping.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(FLUSH_EVERY):
                    await self.stopping.wait()
            if self._paused_since is not None and self._clock.now() - self._paused_since > self._timeout:
                self._end(self.sensor.problem or "the sensor had to warm up again")
            await self._flush()

    def _wait_for_warmth(self, seconds: float) -> None:
        """Before the first row it may take any time. After it, the sample will not stay there for a whole warm-up."""
        left = f", {math.ceil(seconds / 60)} min left" if math.isfinite(seconds) else ""
        self.report(f"{WARMING}{left}", self._protocol.done)
        if self._last is None:
            self._paused_since = None
            if self._unattended:
                self.stopping.set()
        elif self._paused_since is None:
            self._paused_since = self._clock.now()

    def _keep(self, reading: Reading) -> None:
        pipeline = self.sensor.pipeline
        assert pipeline is not None
        if self._writer is None:
            self._writer = RecordingWriter(self._text, reading.layout, start=timestamp(), baseline=pipeline.baseline)
        self._writer.write(reading)
        passed = 0.0 if self._last is None or self._paused_since is not None else reading.time - self._last.time
        self._last, self._paused_since = reading, None
        self._values += len(reading.values)
        self._protocol.advance(passed, pipeline.phase)
        self.report(self._protocol.instruction, self._protocol.done)
        if self._protocol.finished:
            self.stopping.set()
        elif self._values >= MAX_VALUES:
            self._end(f"one recording holds at most {MAX_VALUES:,} values")

    def _end(self, reason: str) -> None:
        if not self.stopping.is_set():
            self._cut_short = reason
            self.stopping.set()

    async def _flush(self) -> None:
        if text := self._text.getvalue():
            self._text.seek(0)
            self._text.truncate()
            await on_disk(self.spool.append, text, self._labelling if self._protocol.sampled else None)

    def _remarks(self) -> str:
        remarks = f" It ended early: {self._cut_short.rstrip('.')}." if self._cut_short else ""
        if not self._protocol.smelt and self._labelling.label != labels.AIR:
            remarks += " The nose took all of it for clean air. If the sample was too far away, forget this recording."
        return remarks
