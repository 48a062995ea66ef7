"""Recording a labelled sample: it leads the user, and notes which stretch of the history holds the smell."""

import math

from enose_drivers.reading import Reading, Recording
from enosed.bus import DaemonEvent, NewReading
from enosed.daemon.filing import MAX_VALUES, Labelling
from enosed.daemon.jobs import Job
from enosed.daemon.sampling import SamplingProtocol
from enosed.daemon.sensor import Sensor
from enosed.daemon.spool import Spool, Unfinished
from enosed.errors import Failure, describe
from enosed.status import WARMING, NoticeKind
from enosed.tasks import on_disk, wait_at_most

FLUSH_EVERY = 5.0
"""Real seconds: the most that a power cut costs."""
LONGEST_FALSE_START = 5.0
"""Seconds that a recording waits for a sensor that would not open: two more attempts."""
LONGEST_OUTAGE = 60.0
"""Seconds that a recording waits for a sensor that has dropped out, or has to warm up."""


class Recorder(Job):
    kind = "recording"

    def __init__(self, sensor: Sensor, labelling: Labelling, protocol: SamplingProtocol, heats: bool) -> None:
        """With `heats`, the sensor is on only for this recording, so there is no warmer moment to ask for."""
        super().__init__(sensor.name, sensor.bus, "Waiting for the sensor")
        self.sensor, self._protocol, self._clock, self._heats = sensor, protocol, sensor.clock, heats
        self.unfinished = Unfinished(**labelling.model_dump())
        self._spool = Spool.new(sensor.folder)
        self._last: Reading | None = None
        self._values = 0
        self._paused_since: float | None = None
        self._timeout = LONGEST_FALSE_START
        self._cut_short: str | None = None
        self._discarded = False

    def discard(self) -> None:
        self._discarded = True
        self.stopping.set()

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
        self.attended = False
        if self._protocol.guided:
            self.stopping.set()

    async def work(self) -> tuple[NoticeKind, str]:
        sensor = self.sensor
        try:
            with sensor.bus.subscribed(self._on_event, sensor.name):
                self._check_online()
                if sensor.reading and sensor.reading.warmup:
                    self._wait_for_warmth(sensor.reading.warmup)
                await self._until_the_end()
            if self._discarded:
                await on_disk(self._spool.discard)
                return "stopped", f"The recording of {self.unfinished.label} was dropped."
            await self._flush()
            filed = await on_disk(self._spool.deliver, sensor.folder.dataset, sensor.history.store)
        except (OSError, Failure) as error:
            raise Failure(
                f"{describe(error)} Once that is cured, what was saved so far joins the dataset at the next start or "
                "training."
            ) from None
        remark = self._protocol.remark
        if filed is None and (self._cut_short or remark):
            raise Failure(f"Nothing was recorded: {self._cut_short or remark}")
        if filed is None:
            return "stopped", "The recording was stopped before the sample. Nothing was kept."
        await sensor.recount()
        remark = f"It ended early: {self._cut_short.rstrip('.')}." if self._cut_short else remark
        return filed.kind, f"{filed.describe('Recorded', sensor.history.now())} {remark}".strip()

    async def _until_the_end(self) -> None:
        while not self.stopping.is_set():
            await wait_at_most(FLUSH_EVERY, self.stopping)
            if self._paused_since is not None and self._clock.now() - self._paused_since > self._timeout:
                self._end(self.sensor.problem or f"the sensor had to warm up{' again' if self._last else ''}")
            await self._flush()

    def _wait_for_warmth(self, seconds: float) -> None:
        """No sample stays for a whole warm-up. Only a user who is told when to present it can wait that long."""
        left = f", {math.ceil(seconds / 60)} min left" if math.isfinite(seconds) else ""
        self.report(f"{WARMING}{left}", self._protocol.done)
        self._timeout = LONGEST_OUTAGE
        if self._last is None and self.attended and (self._heats or self._protocol.guided):
            self._paused_since = None
        elif self._last is None and LONGEST_OUTAGE < seconds < math.inf:
            self._end(f"{self.sensor.name} is warming up{left}. Record once it is warm.")
        elif self._paused_since is None:
            self._paused_since = self._clock.now()

    def _keep(self, reading: Reading) -> None:
        sensor = self.sensor
        if self._last is None:
            self.unfinished.run, self.unfinished.baseline = sensor.history.run_of(sensor.name), sensor.baseline
            latest = sensor.latest()
            self._protocol.begin(Recording(latest.layout, latest.times[:-1], latest.values[:-1]), sensor.clean_air)
        passed = 0.0 if self._last is None or self._paused_since is not None else reading.time - self._last.time
        self._last, self._paused_since = reading, None
        self._values += len(reading.values)
        self._protocol.advance(reading, passed)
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
        """Nothing is noted until the sample has come: clean air alone must not get its name."""
        protocol = self._protocol
        if self._last and protocol.sample and (span := (protocol.first, self._last.time)) != self.unfinished.span:
            stretch = protocol.sample if protocol.guided else None
            noted = self.unfinished.model_copy(update={"span": span, "stretch": stretch, "air_before": protocol.guided})
            await self.sensor.history.flush()
            await on_disk(self._spool.save, noted)
            self.unfinished = noted
