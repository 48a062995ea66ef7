"""Training in a process of its own, so that sensing goes on and the daemon never loads scikit-learn."""

import asyncio
import json
import os
import secrets
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog

from enose_models.errors import ModelError
from enose_models.model import Model
from enosed import labels
from enosed.daemon.jobs import Job
from enosed.daemon.sensor import Sensor
from enosed.errors import BadInput, Failure
from enosed.registry import SUFFIX
from enosed.status import NoticeKind
from enosed.tasks import first_of, on_disk

ENOSED = (sys.executable, "-P", "-c", "from enosed.cli import main; main()")
NICENESS = 19
ERROR_BYTES = 4000


class Trainer(Job):
    """Train on the sensor's dataset, and activate the result: always, or if `gated`, only when it is no worse."""

    kind = "training"

    def __init__(
        self, sensor: Sensor, lock: asyncio.Lock, *, gated: bool, freshness_order: Sequence[str] = (), preface: str = ""
    ) -> None:
        super().__init__(sensor.name, sensor.bus, "Starting")
        self.preface = preface
        self.sensor, self._lock, self.gated, self._freshness_order = sensor, lock, gated, freshness_order
        self._out = sensor.folder.scratch / f"{secrets.token_hex(6)}{SUFFIX}"
        self._champion: Model | None = None
        """The active model, if the new one has to be no worse."""

    async def work(self) -> tuple[NoticeKind, str]:
        try:
            result: object = await first_of(self._train(), self.stopping.wait())
            if not isinstance(result, dict):
                return "stopped", "The training was stopped. The model is unchanged."
            return await self._adopt(await on_disk(self.sensor.registry.store, self._out), result)
        finally:
            await on_disk(self._out.unlink, True)

    async def _train(self) -> dict[str, Any]:
        sensor = self.sensor
        if recording := sensor.jobs.get("recording"):
            self.report("Waiting for the recording to end", 0.0)
            await asyncio.shield(recording.task)
        self.report("Waiting for another sensor's training" if self._lock.locked() else "Starting", 0.0)
        async with self._lock:
            await sensor.recover()
            if not await on_disk(sensor.folder.entries):
                raise BadInput(f"{sensor.name} has no recordings yet. Record each smell first, then train.")
            self._champion = sensor.model if self.gated and not sensor.model_problem else None
            await on_disk(sensor.folder.scratch.mkdir, 0o777, True, True)
            against = sensor.registry.path(self._champion.id) if self._champion else None
            order = self._freshness_order or await on_disk(self._inherited_order)
            return await run_training(sensor.folder.dataset, self._out, order, against, self.report)

    def _inherited_order(self) -> Sequence[str]:
        """An order that was given once holds for as long as the levels stay the same."""
        order = self.sensor.model.freshness_levels if self.sensor.model else ()
        levels = {entry.freshness for entry in self.sensor.folder.entries()} - {None}
        return order if levels == set(order) and not any("," in level for level in order) else ()

    async def _adopt(self, model: Model, result: dict[str, Any]) -> tuple[NoticeKind, str]:
        account = " ".join(
            f"{text[:1].upper()}{text[1:].rstrip('.')}." for text in [result["summary"], *result["advice"]]
        )
        if objection := self._champion and self._objection(model, self._champion, result["objection"]):
            await self.sensor.register()
            return "kept", f"The model is unchanged, as the new one, {model.id}, {objection}. {account}"
        lost = _lost_labels(model, self.sensor.model) if self.sensor.model else ""
        try:
            await self.sensor.activate(model.id)
        except ModelError as error:
            await self.sensor.register()
            raise ModelError(f"The recordings do not suit the sensor as it is now set up. {error}") from None
        warning = f" Unlike the last one, it does not know {lost}; roll back to undo." if lost else ""
        return "trained", f"Model {model.id} is trained and active.{warning} {account}"

    def _objection(self, model: Model, champion: Model, worse: str | None) -> str | None:
        if self.sensor.model is not champion:
            return "was compared with a model that is no longer active"
        if lost := _lost_labels(model, champion):
            return f"does not know {lost}: copy in its recordings with `enosed refresh --from`"
        return worse


def _lost_labels(model: Model, old: Model) -> str:
    known = {labels.key(label) for label in model.labels} | {labels.AIR}
    return ", ".join(label for label in old.labels if labels.key(label) not in known)


async def run_training(
    dataset: Path,
    out: Path,
    freshness_order: Sequence[str] = (),
    against: Path | None = None,
    report: Callable[[str, float], None] | None = None,
) -> dict[str, Any]:
    """Run `enosed train`, and return its last line. With a `report` it is a job, and gives way to all other work."""
    words = ["train", str(dataset), f"--out={out}", "--json", f"--freshness-order={','.join(freshness_order)}"]
    words += [f"--against={against}"] if against else []
    process = await asyncio.create_subprocess_exec(
        *ENOSED, *words, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, process_group=0, limit=1 << 20
    )
    assert process.stdout and process.stderr
    event: dict[str, Any] = {}
    errors = asyncio.create_task(_tail(process.stderr))
    try:
        if report:
            _lower_priority(process.pid)
        async for line in process.stdout:
            if (event := json.loads(line))["event"] == "progress" and report:
                report(event["step"], event["done"])
        await process.wait()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        status, complaint = await process.wait(), await errors
    if status == 0 and event:
        return event
    if status < 0:
        raise Failure(f"The training was killed by signal {-status}. The machine may be short of memory.")
    structlog.get_logger().debug("the training failed", output=complaint)
    _, told, message = f"\n{complaint}".rpartition("\nError: ")
    message = message if told else f"The training failed: {complaint.rpartition(chr(10))[2]}"
    raise (BadInput if status == 2 else Failure)(message)


def _lower_priority(pid: int) -> None:
    """Last for the CPU, and first to be killed when memory runs out."""
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, NICENESS)
    with suppress(OSError):
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")


async def _tail(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(ERROR_BYTES):
        tail = (tail + chunk)[-ERROR_BYTES:]
    return tail.decode(errors="replace").strip()
