"""One sensor in the daemon: its readings go through the pipeline, and the news goes to the listeners."""

import asyncio
import math
from collections.abc import Iterable

import structlog

from enose_drivers.driver import Driver, Settings
from enose_drivers.reading import Layout, Reading
from enose_models.errors import ModelError
from enose_models.model import Model
from enosed.config import driver_name
from enosed.core.classifier import check_model
from enosed.core.events import AirChange, Event, Phase, PhaseChange
from enosed.core.pipeline import Pipeline
from enosed.daemon.audience import Audience
from enosed.daemon.jobs import Job
from enosed.daemon.memory import MemoryKeeper
from enosed.daemon.ring_buffer import RingBuffer
from enosed.daemon.state import SensorFolder
from enosed.daemon.status import ModelStatus, Notice, SensorStatus

CHECK_EVERY = 5.0
"""Seconds between looks at the warnings and the memory, which would cost too much at every reading."""
WARN_AGAIN_AFTER = 86400.0

log = structlog.get_logger()


class Sensor:
    def __init__(
        self,
        name: str,
        settings: Settings,
        driver: Driver,
        folder: SensorFolder,
        keeper: MemoryKeeper,
        audience: Audience,
    ) -> None:
        self.name = name
        self.settings = settings
        self.driver = driver
        self.folder = folder
        self.keeper = keeper
        self.audience = audience
        self.log = log.bind(sensor=name)
        self.pipeline: Pipeline | None = None
        self.ring_buffer: RingBuffer | None = None
        """Stays after the sensor has gone offline, so that its last verdict can still be corrected."""
        self.reading: Reading | None = None
        """None while offline."""
        self.problem: str | None = None
        self.ended = False
        self.model: Model | None = None
        self.model_problem: str | None = None
        self.models: tuple[str, ...] = ()
        self.model_turn = asyncio.Lock()
        """Held for the whole of a change to the registry."""
        self.taught: dict[str, int] = {}
        self.jobs: dict[str, Job] = {}
        self.notice: Notice | None = None
        self._model_status: ModelStatus | None = None
        self._live_layout: Layout | None = None
        self._readings = 0
        self._warnings: dict[str, str] = {}
        self._warned: dict[str, float] = {}
        self._next_check = -math.inf
        self._logged_verdict: object = None

    @property
    def in_a_smell(self) -> bool:
        """Whether the air is known to differ from clean air. With no baseline, a steady signal could be either."""
        return bool(self.reading and self.pipeline and self.pipeline.baseline and self.pipeline.phase is Phase.STABLE)

    def take(self, reading: Reading, now: float) -> None:
        pipeline = self.pipeline
        fresh = self.reading is None or reading.layout != self.reading.layout
        if pipeline is None or fresh:
            pipeline = self._new_pipeline(reading.layout)
        events = pipeline.step(reading)
        assert self.ring_buffer
        self.ring_buffer.append(reading, pipeline)
        self.reading = reading
        self._readings += 1
        warnings_changed = now >= self._next_check and self._check(self.ring_buffer, now)
        self.audience.tell("on_reading", self.name, reading)
        self._tell(events)
        if events or fresh or warnings_changed:
            self.changed()

    def lose(self, problem: str, *, for_good: bool = False) -> None:
        if self.pipeline and self.reading:
            self._tell(self.pipeline.run(()))
        news = self.reading is not None or problem != self.problem
        self.reading, self.problem, self.ended = None, problem, for_good
        if news:
            self.changed()

    def changed(self) -> None:
        self.audience.tell("on_change", self.name)

    def announce(self, notice: Notice) -> None:
        self.notice = notice
        (self.log.warning if notice.kind == "failed" else self.log.info)(notice.kind, detail=notice.message)
        self.audience.tell("on_notice", notice)
        self.changed()

    def stop_jobs(self) -> None:
        for job in self.jobs.values():
            job.stopping.set()

    def check(self, model: Model) -> None:
        """Raise `ModelError` if the model does not suit this sensor, as far as can be known yet."""
        if layout := self._live_layout or self.settings.layout():
            check_model(model, layout)
        elif layout := self.keeper.memory.layout:
            try:
                check_model(model, layout)
            except ModelError as error:
                cure = "That is by the sensor's last reading; if it has changed since, run the daemon first."
                raise ModelError(f"{error} {cure}") from None

    def serve(self, model: Model | None, problem: str | None = None) -> None:
        """Answer with this model from the next reading on. If it does not suit, there are only phases."""
        self.model = model
        if self.pipeline is not None:
            try:
                self.pipeline.swap(model)
            except ModelError as error:
                self.pipeline.swap(None)
                model, problem = None, str(error)
        self._serving(model, problem)

    def remember(self) -> None:
        # A replayed file starts afresh each time, so that it gives the verdicts of `enosed replay`.
        if self.pipeline is not None and driver_name(self.settings) != "replay":
            self.keeper.memory.baseline = self.pipeline.baseline

    def status(self) -> SensorStatus:
        live = self.pipeline if self.reading else None
        recording, training = self.jobs.get("recording"), self.jobs.get("training")
        return SensorStatus(
            name=self.name,
            driver=driver_name(self.settings),
            online=self.reading is not None,
            problem=self.problem,
            ended=self.ended,
            layout=self.keeper.memory.layout,
            reading=self.reading,
            phase=live.phase if live else None,
            verdict=live.verdict if live else None,
            air_changed=live.air_changed if live else False,
            readings=self._readings,
            model=self._model_status,
            model_problem=self.model_problem,
            models=self.models,
            taught=self.taught,
            counters=dict(self.driver.counters),
            warnings=self._warnings,
            heated_hours=self.keeper.memory.driver.get("heated_hours"),
            recording=recording.progress if recording else None,
            training=training.progress if training else None,
            notice=self.notice,
        )

    def _new_pipeline(self, layout: Layout) -> Pipeline:
        """After a break as at a start: only the baseline carries over, so no old verdict can pass for new."""
        self.remember()
        memory = self.keeper.memory
        if (memory.layout, memory.chip) != (layout, chip := memory.driver.get("chip")):
            memory.layout, memory.chip, memory.baseline = layout, chip, None
        baseline = self.driver.baseline or memory.baseline
        self.pipeline = Pipeline(self.name, layout, None, baseline, self.settings.min_confidence)
        self.ring_buffer = RingBuffer(layout)
        self.serve(self.model, None if self.model else self.model_problem)
        self._live_layout, self.problem = layout, None
        return self.pipeline

    def _tell(self, events: Iterable[Event]) -> None:
        for event in events:
            self._note(event)
            self.audience.tell("on_event", event)

    def _serving(self, model: Model | None, problem: str | None) -> None:
        if problem and problem != self.model_problem:
            self.log.warning("the active model is not in use", reason=problem)
        self.model_problem = problem
        self._model_status = (
            ModelStatus(model.id, model.summary(), model.categories, model.labels, model.freshness_levels)
            if model
            else None
        )

    def _check(self, ring_buffer: RingBuffer, now: float) -> bool:
        """Do the occasional chores. True if the warnings changed."""
        self._next_check = now + CHECK_EVERY
        self.remember()
        self.keeper.save_if_due(now)
        warnings = dict(self.driver.warnings)
        if stuck := ring_buffer.stuck():
            warnings["stuck"] = f"These channels have stopped moving: {', '.join(stuck)}. Check the sensor."
        if self.keeper.problem:
            warnings["disk"] = self.keeper.problem
        for kind in warnings.keys() - self._warnings.keys():
            if now - self._warned.get(kind, -math.inf) >= WARN_AGAIN_AFTER:
                self._warned[kind] = now
                self.log.warning(kind, detail=warnings[kind])
        changed, self._warnings = warnings != self._warnings, warnings
        return changed

    def _note(self, event: Event) -> None:
        """Log a verdict only if its answer is news, not for each change of its guess."""
        if isinstance(event, PhaseChange):
            self._logged_verdict = None
            self.log.info("phase", phase=event.phase.value)
        elif isinstance(event, AirChange):
            self.log.info("air", changed=event.changed)
        elif (gist := (event.answer, event.ambiguous, event.unknown)) != self._logged_verdict:
            self._logged_verdict = gist
            fields = event.answer._asdict() | {"withheld": event.reason, "confidence": event.confidence}
            self.log.info("verdict", **{key: value for key, value in fields.items() if value is not None})
