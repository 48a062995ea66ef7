"""One sensor in the daemon, and the only owner of its state. Others read its attributes, and call its methods."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import structlog

from enose_drivers.clock import Clock
from enose_drivers.driver import Context, Driver, DriverSettings
from enose_drivers.reading import Layout, Reading, Recording
from enose_models.errors import ModelError
from enose_models.model import Model
from enosed.bus import EventBus, NewReading, StatusChange
from enosed.core.classifier import check_model
from enosed.core.events import AirChange, Event, Odour, PhaseChange
from enosed.core.pipeline import Pipeline
from enosed.daemon.jobs import Job
from enosed.daemon.ring_buffer import RingBuffer
from enosed.daemon.spool import Spool
from enosed.daemon.state import SensorFolder, StateStore
from enosed.daemon.supervisor import Item, Supervisor
from enosed.errors import EXPECTED, Failure, describe
from enosed.history.writer import History
from enosed.registry import Registry
from enosed.status import JobKind, ModelStatus, Notice, NoticeKind, SensorStatus
from enosed.tasks import has_crashed, on_disk, start_logged

CHECK_EVERY = 5.0
"""Seconds between looks at the warnings and the stored state, which would cost too much at every reading."""
WARN_AGAIN_AFTER = 86400.0
STOP_TIMEOUT = 15.0
"""Real seconds that a driver gets to leave its device safe."""

DriverFactory = Callable[[Context], Driver]


class Sensor:
    """Create it while holding its folder's lock. The device stays closed until `start`."""

    def __init__(
        self,
        settings: DriverSettings,
        folder: SensorFolder,
        build: DriverFactory,
        clock: Clock,
        bus: EventBus,
        history: History,
    ) -> None:
        self.history = history
        self.name, self.settings, self.folder, self.clock, self.bus = folder.path.name, settings, folder, clock, bus
        self.log = structlog.get_logger().bind(sensor=self.name)
        self.registry = Registry(folder.models)
        self.pipeline: Pipeline | None = None
        self.reading: Reading | None = None
        """None while offline."""
        self.problem: str | None = None
        self.ended = False
        self.model: Model | None = None
        self.model_problem: str | None = None
        self.jobs: dict[JobKind, Job] = {}
        """At most one of each kind, so a command that arrives twice does no harm."""
        self._store = StateStore(folder, settings.driver)
        self._driver = build(Context(clock, self._store.state.driver))
        self._supervisor = Supervisor(self.name, self._driver, clock, self._consume)
        self._task: asyncio.Task[None] | None = None
        self._ring_buffer: RingBuffer | None = None
        self._models: tuple[str, ...] = ()
        self._model_status: ModelStatus | None = None
        self._registry_lock = asyncio.Lock()
        self._taught: dict[str, int] = {}
        self._notice: Notice | None = None
        self._readings = 0
        self._warnings: dict[str, str] = {}
        self._warned: dict[str, float] = {}
        self._logged_notes: dict[str, str] = {}
        self._next_check = -math.inf
        self._logged_verdict: object = None
        self._logged_rising = False
        try:
            self._models = tuple(self.registry.usable_index().models)
            self._serve(self.registry.load_active())
        except EXPECTED as error:  # it still reports its phases
            self._serve(None, str(error))

    def start(self) -> None:
        self._task = self._task or start_logged(self._supervisor.run(), self.name)

    async def close(self) -> None:
        """Keep what is being recorded, leave the device safe, and only then save what the driver remembers."""
        while self.jobs:
            self.stop_jobs()
            await asyncio.wait([job.task for job in self.jobs.values()])
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task], timeout=STOP_TIMEOUT)
            self._set_offline("The sensor was stopped.", permanent=True)
            self._remember()
            await self._store.save()

    @property
    def healthy(self) -> bool:
        """Whether it is reading or being retried. An unplugged sensor is no reason to restart the daemon."""
        return not has_crashed(self._task) and not self._supervisor.hung

    @property
    def baseline(self) -> dict[str, float] | None:
        return self.pipeline.baseline if self.pipeline else self._store.state.baseline

    @property
    def clean_air(self) -> dict[str, float] | None:
        """The baseline, or else the air that the model was taught."""
        spec = self.model.input_spec if self.model else None
        taught = dict(zip(spec.channels, spec.air.tolist(), strict=True)) if spec and spec.air is not None else None
        return self.baseline or taught

    def latest(self) -> Recording:
        """Call it while the sensor is online."""
        assert self._ring_buffer
        return self._ring_buffer.latest()

    def status(self) -> SensorStatus:
        reading, live = self.reading, self.pipeline if self.reading else None
        return SensorStatus(
            source=self.name,
            driver=self.settings.driver,
            online=reading is not None,
            problem=self.problem,
            ended=self.ended,
            layout=self._store.state.layout,
            time=reading.time if reading else None,
            values=dict(zip(reading.layout.columns, reading.values.tolist(), strict=True)) if reading else {},
            warming=bool(reading and reading.warmup > 0),
            warmup=reading.warmup if reading and 0 < reading.warmup < math.inf else None,
            phase=live.phase if live else None,
            verdict=live.verdict if live else None,
            air_changed=live.air_changed if live else False,
            odour=live.odour.strength if live else None,
            odour_rising=live.odour.rising if live else False,
            readings=self._readings,
            model=self._model_status,
            model_problem=self.model_problem,
            models=self._models,
            taught=self._taught,
            counters=dict(self._driver.counters),
            warnings=self._warnings,
            notes=dict(self._driver.notes),
            heated_hours=self._store.state.driver.get("heated_hours"),
            notice=self._notice,
            recording=self.jobs["recording"].progress if "recording" in self.jobs else None,
            training=self.jobs["training"].progress if "training" in self.jobs else None,
        )

    def announce(self, kind: NoticeKind, message: str) -> None:
        self._notice = Notice(source=self.name, kind=kind, message=message)
        (self.log.warning if kind == "failed" else self.log.info)(kind, detail=message)
        self.bus.publish(self._notice)
        self.bus.publish(StatusChange(self.name))

    # Jobs and the dataset

    def check_free(self, kind: JobKind) -> None:
        if kind in self.jobs:
            cure = "Wait for it, or stop it with `enosed stop` or the Stop button."
            raise Failure(f"A {kind} is already under way on {self.name}. {cure}")

    def start_job(self, job: Job) -> None:
        self.check_free(job.kind)
        self.jobs[job.kind], job.task = job, asyncio.create_task(self._run_job(job))
        self.bus.publish(StatusChange(self.name))

    def stop_jobs(self) -> None:
        for job in self.jobs.values():
            job.stopping.set()

    async def end_job(self, kind: JobKind) -> Job | None:
        """Stop it and wait for it, if there is one."""
        if job := self.jobs.get(kind):
            job.stopping.set()
            await asyncio.wait([job.task])
        return job

    async def _run_job(self, job: Job) -> tuple[NoticeKind, str] | Exception:
        ending: tuple[NoticeKind, str] | Exception
        try:
            ending = await job.work()
        except Exception as error:
            ending = error if isinstance(error, EXPECTED) else Failure(describe(error))
            if ending is not error:
                self.log.exception(f"the {job.kind} failed")
        finally:
            del self.jobs[job.kind]
        if job.preface and isinstance(ending, Exception):
            ending = Failure(f"{job.preface} The {job.kind} failed. {describe(ending)}")
        elif job.preface and isinstance(ending, tuple):
            ending = ending[0], f"{job.preface} {ending[1]}"
        self.announce(*(("failed", describe(ending)) if isinstance(ending, Exception) else ending))
        return ending

    async def recount(self) -> None:
        with suppress(*EXPECTED):  # the next recording or training will say what is wrong
            self._taught = Counter(entry.label for entry in await on_disk(self.folder.entries))

    async def recover(self) -> None:
        """Deliver the recordings that a crash or a full disk left behind, unless one of them may be under way."""
        left = await on_disk(list, Spool.left_in(self.folder))
        for spool in left if "recording" not in self.jobs else ():
            try:
                if filed := await on_disk(spool.deliver, self.folder.dataset, self.history.store):
                    self.announce(filed.kind, filed.describe("Recovered a cut recording of", self.history.now()))
            except EXPECTED as error:
                self.log.warning("a cut recording could not be recovered", file=str(spool.path), reason=str(error))
        await self.recount()

    # The model

    async def activate(self, model_id: str | None) -> Model:
        """None rolls back. The swap comes between two readings, and if any step fails the old model goes on serving."""
        async with self._registry_lock:
            model = await on_disk(self._load_suited, model_id)
            await (on_disk(self.registry.roll_back) if model_id is None else on_disk(self.registry.activate, model_id))
            self._serve(model)
            self._models = tuple((await on_disk(self.registry.usable_index)).models)
        return model

    async def deactivate(self) -> None:
        """Its models stay in the registry."""
        async with self._registry_lock:
            await on_disk(self.registry.deactivate)
            self._serve(None)

    async def register(self) -> None:
        """List a model that has been stored and is not to be activated."""
        async with self._registry_lock:
            await on_disk(self.registry.tidy)
            self._models = tuple((await on_disk(self.registry.usable_index)).models)

    def _load_suited(self, model_id: str | None) -> Model:
        """Raises `ModelError` if the model does not suit this sensor, as far as can be known yet."""
        model = self.registry.load(self.registry.previous() if model_id is None else model_id)
        known = self.pipeline.layout if self.pipeline else self.settings.layout(model.input_spec.channels)
        if layout := known or self._store.state.layout:
            # The driver adds a column that it has left out, once a model needs it.
            spare = (name for name in self._store.state.driver.get("columns", ()) if name not in layout.columns)
            try:
                check_model(model, replace(layout, columns=(*layout.columns, *spare)))
            except ModelError as error:
                cure = " That is by the sensor's last reading; if it has changed since, run the daemon first."
                raise ModelError(f"{error}{'' if known else cure}") from None
        return model

    def _serve(self, model: Model | None, problem: str | None = None) -> None:
        """Answer with this model from the next reading on. If it does not suit, there are only phases."""
        self.model = model
        self._driver.context.needed = frozenset(model.input_spec.channels if model else ())
        if self.pipeline is not None:
            try:
                self.pipeline.swap(model)
            except ModelError as error:
                self.pipeline.swap(None)
                model, problem = None, str(error)
        if problem and problem != self.model_problem:
            self.log.warning("the active model is not in use", reason=problem)
        self.model_problem = problem
        self._model_status = ModelStatus(**model.card, summary=model.summary()) if model else None

    # Readings and the baseline

    async def reset_baseline(self) -> bool:
        """Take the present air for clean. While offline it forgets the baseline instead, and returns False."""
        live = self.pipeline if self.reading else None
        if live is None:
            await self.forget_air()
        elif live.reset_baseline():
            await self._save()
        else:
            raise Failure(f"{self.name} is still warming up, so the baseline is unchanged. Try again once it is warm.")
        return live is not None

    async def reset_odour(self) -> None:
        if self.pipeline:
            self.pipeline.reset_odour()
        self._store.state.odour = None
        await self._save()

    async def forget_air(self) -> None:
        """The next reading finds it as a new sensor would."""
        state = self._store.state
        self.pipeline = state.baseline = state.odour = state.ageing = None
        await self._save()

    async def _save(self) -> None:
        self._remember()
        await self._store.save()
        if self._store.problem:
            raise Failure(self._store.problem)

    def _consume(self, item: Item) -> None:
        if isinstance(item, Reading):
            self._on_reading(item)
        else:
            self._set_offline(describe(item) if item else "The source has ended.", permanent=item is None)

    def _on_reading(self, reading: Reading) -> None:
        pipeline, now = self.pipeline, self.clock.now()
        fresh = self.reading is None or reading.layout != self.reading.layout
        if pipeline is None or fresh:
            pipeline = self._new_pipeline(reading.layout)
        events = pipeline.step(reading)
        assert self._ring_buffer
        self._ring_buffer.append(reading)
        self.history.add(self.name, reading, now)
        self.reading = reading
        self._readings += 1
        warnings_changed = now >= self._next_check and self._check(self._ring_buffer, now)
        self.bus.publish(NewReading(self.name, reading))
        self._publish(events)
        if events or fresh or warnings_changed:
            self.bus.publish(StatusChange(self.name))

    def _set_offline(self, problem: str, permanent: bool) -> None:
        if self.pipeline and self.reading:
            self._publish(self.pipeline.run(()))
        news = self.reading is not None or problem != self.problem
        self.reading, self.problem, self.ended = None, problem, permanent
        if news:
            self.bus.publish(StatusChange(self.name))

    def _remember(self) -> None:
        # A replayed file starts afresh each time, so that it gives the verdicts of `enosed replay`.
        if self.pipeline is not None and self.settings.driver != "replay":
            state, pipeline = self._store.state, self.pipeline
            state.baseline, state.odour, state.ageing = pipeline.baseline, pipeline.odour.state, pipeline.ageing

    def _new_pipeline(self, layout: Layout) -> Pipeline:
        """After a break as at a start: only what is remembered carries over, so no old verdict passes for new."""
        self._remember()
        (state := self._store.state).note_device(layout)
        baseline = self._driver.baseline or state.baseline
        self.pipeline = Pipeline(self.name, layout, None, baseline, self.settings.min_confidence)
        self.pipeline.resume(state.odour, state.ageing)
        self._ring_buffer, self.problem = RingBuffer(layout), None
        self._serve(self.model, None if self.model else self.model_problem)
        return self.pipeline

    def _publish(self, events: Iterable[Event]) -> None:
        for event in events:
            self._log_event(event)
            self.history.add_event(event)
            self.bus.publish(event)

    def _check(self, ring_buffer: RingBuffer, now: float) -> bool:
        """Do the occasional chores. True if the warnings changed."""
        self._next_check = now + CHECK_EVERY
        if self._store.is_due(now, self.pipeline is not None and self.pipeline.baseline is not None):
            self._remember()
            self._store.start_saving(now)
        warnings = dict(self._driver.warnings)
        if stuck := ring_buffer.stuck():
            warnings["stuck"] = f"These channels have stopped moving: {', '.join(stuck)}. Check the sensor."
        if self._store.problem:
            warnings["disk"] = self._store.problem
        if self.history.problem:
            warnings["history"] = self.history.problem
        for kind in warnings.keys() - self._warnings.keys():
            if now - self._warned.get(kind, -math.inf) >= WARN_AGAIN_AFTER:
                self._warned[kind] = now
                self.log.warning(kind, detail=warnings[kind])
        for kind, note in self._driver.notes.items() - self._logged_notes.items():
            self._logged_notes[kind] = note
            self.log.info(kind, detail=note)
        changed, self._warnings = warnings != self._warnings, warnings
        return changed

    def _log_event(self, event: Event) -> None:
        """Log a verdict only if its answer is news, not for each change of its guess."""
        if isinstance(event, PhaseChange):
            self._logged_verdict = None
            self.log.info("phase", phase=event.phase.value)
        elif isinstance(event, AirChange):
            self.log.info("air", changed=event.changed)
        elif isinstance(event, Odour):
            if event.rising != self._logged_rising:
                self._logged_rising = event.rising
                self.log.info("odour", strength=event.strength, rising=event.rising)
        elif (gist := (event.answer, event.ambiguous, event.unknown)) != self._logged_verdict:
            self._logged_verdict = gist
            fields = event.answer._asdict() | {"withheld": event.reason, "confidence": event.confidence}
            self.log.info("verdict", **{key: value for key, value in fields.items() if value is not None})
