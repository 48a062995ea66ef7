"""The state folder: where things are, and what a sensor remembers."""

import asyncio
import math
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pydantic
import structlog

from enose_drivers.clock import timestamp
from enose_drivers.driver import Context, is_same_chip
from enose_drivers.errors import BadFile
from enose_drivers.reading import Layout
from enosed import stored
from enosed.core.memory import Ageing
from enosed.core.odour import OdourState
from enosed.datasets import Entry, load_dataset
from enosed.disk import InUse, locked, replacing
from enosed.errors import EXPECTED, Failure
from enosed.registry import Registry
from enosed.tasks import on_disk

MAX_ERROR_CHARACTERS = 16_000
SAVE_EVERY = 120.0
"""After a crash, a heater counts as off since the last save, so a longer wait here would cost a longer warm-up."""

log = structlog.get_logger()


class SensorState(pydantic.BaseModel):
    """What outlives a restart."""

    driver_name: str | None = None
    driver: dict[str, Any] = {}
    layout: Layout | None = None
    chip: Any = None
    """The identity that a driver notes in its memory, if it can tell one."""
    baseline: dict[str, float] | None = None
    """It and the next two belong to `layout` and `chip`."""
    odour: OdourState | None = None
    ageing: Ageing | None = None

    def note_device(self, layout: Layout) -> None:
        """The baseline goes with other gas channels, another heating or another chip."""
        before, chip = self.layout, self.driver.get("chip")
        same = before and set(before.gas) == set(layout.gas) and replace(before, columns=layout.columns) == layout
        if not same or not is_same_chip(self.chip, chip):
            self.baseline = self.odour = self.ageing = None
        self.layout, self.chip = layout, chip


class SensorFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.models, self.dataset, self.scratch = path, path / "models", path / "dataset", path / "scratch"
        self.state_file = path / "memory.json"
        self.spool = path / "unfinished"
        """Recordings under way, or cut short by a crash."""

    def entries(self) -> tuple[Entry, ...]:
        """Of its dataset, which need not exist yet."""
        return load_dataset(self.dataset).entries if (self.dataset / "manifest.csv").exists() else ()

    def load_state(self) -> SensorState:
        try:
            return stored.load(self.state_file, SensorState)
        except FileNotFoundError:
            return SensorState()

    def driver_context(self, driver_name: str, trace: Callable[[str, bytes], None] | None = None) -> Context:
        """For reading without the daemon: what it remembers, if that can be read. Nothing is written back."""
        context = Context(trace=trace)
        with suppress(*EXPECTED):
            if (state := self.load_state()).driver_name == driver_name:
                context.memory = state.driver
            if model := Registry(self.models).load_active():
                context.needed = frozenset(model.input_spec.channels)
        return context

    def sweep(self) -> None:
        """Delete the drafts of a process that was killed. Call it only while holding the folder's lock."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        drafts = [*self.path.glob(".*.tmp"), *self.spool.glob(".*.tmp")]
        with suppress(InUse), locked(self.models, "A command line is copying a model in."):
            drafts += self.models.glob(".*.tmp")
        for draft in drafts:
            draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class StateFolder:
    path: Path

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o750, parents=True, exist_ok=True)
        except OSError as error:
            raise Failure(f"Cannot make the state folder {self.path}: {error.strerror}. Check state_dir.") from None

    def sensor(self, name: str) -> SensorFolder:
        return SensorFolder(self.path / "sensors" / name)

    @property
    def history(self) -> Path:
        return self.path / "history.db"

    def last_error(self) -> str | None:
        """When and why the daemon last ended in failure. The journal may not outlive a reboot; this does."""
        try:
            return (self.path / "last-error.txt").read_text(errors="replace")
        except OSError:
            return None

    def keep_error(self, text: str) -> None:
        with suppress(OSError), replacing(self.path / "last-error.txt") as file:
            file.write(f"{timestamp()} {text[-MAX_ERROR_CHARACTERS:]}\n".encode(errors="replace"))


class StateStore:
    """Writes a sensor's state seldom, as an SD card wears, but soon after it first has something to lose."""

    def __init__(self, folder: SensorFolder, driver_name: str) -> None:
        self._path = folder.state_file
        try:
            self._saved = folder.load_state()
        except stored.NewerFormat:
            raise
        except BadFile as error:
            log.warning("starting with no baseline", reason=str(error))
            self._saved = SensorState()
        same_device = self._saved.driver_name == driver_name
        self.state = self._saved.model_copy(deep=True) if same_device else SensorState(driver_name=driver_name)
        """To be changed in place."""
        self.problem: str | None = None
        self._due = -math.inf
        self._saving: asyncio.Task[None] | None = None
        self._lock = asyncio.Lock()

    def is_due(self, now: float, has_baseline: bool) -> bool:
        first = self._saved.layout != self.state.layout or (has_baseline and self._saved.baseline is None)
        return (now >= self._due or (first and not self.problem)) and (self._saving is None or self._saving.done())

    def start_saving(self, now: float) -> None:
        self._due, self._saving = now + SAVE_EVERY, asyncio.create_task(self.save())

    async def save(self) -> None:
        async with self._lock:
            # Copied flat first, in one step, as a driver's thread may be changing it.
            state = self.state.model_copy(update={"driver": dict(self.state.driver)}).model_copy(deep=True)
            if state == self._saved or (state.layout is None and not state.driver):
                return
            try:
                await on_disk(stored.save, self._path, state)
            except OSError as error:
                self.problem = f"The baseline cannot be saved: {error.strerror}. Check the disk of the state folder."
            else:
                self._saved, self.problem = state, None
