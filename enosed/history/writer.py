"""Keeps readings and events in memory, and writes them in batches from another thread."""

import asyncio
import math
import secrets
import struct
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog

from enose_drivers.clock import Clock
from enose_drivers.reading import Reading
from enosed.core.events import Event
from enosed.errors import EXPECTED, Failure, describe
from enosed.history.store import Batch, Run, Store
from enosed.tasks import on_disk, wait_at_most

WRITE_EVERY = 60.0
"""Real seconds: what a power cut costs."""
BATCH_BYTES = 64 << 10
WRITE_AT, MOST_BYTES = 4 << 20, 16 << 20
"""Bytes in memory at which they are written early, and beyond which the oldest are lost while the disk refuses."""
_TICK = 1e-5
"""Readings that arrive at once are stamped so far apart."""
_STAMPS = struct.Struct("3d")


class _Tail:
    """What one run has in memory."""

    def __init__(self, run: Run) -> None:
        self.run, self.time, self.arrived = run, -math.inf, -math.inf
        self.readings = bytearray()
        self.events: list[tuple[float, dict[str, Any]]] = []


class History:
    def __init__(self, path: Path, cap: int, clock: Clock) -> None:
        self.store, self.cap, self._clock = Store(path), cap, clock
        self.problem: str | None = None
        self._process = secrets.randbits(62)
        self._tails: dict[str, _Tail] = {}
        self._batches: deque[Batch] = deque()
        self._bytes = 0
        self._due, self._lock = asyncio.Event(), asyncio.Lock()

    def now(self) -> float:
        """The Unix time, no earlier than any reading's."""
        latest = max((tail.arrived for tail in self._tails.values()), default=0.0)
        return self._clock.epoch() + max(self._clock.now(), latest + _TICK / 2)

    def run_of(self, sensor: str) -> int:
        """That of its latest reading."""
        return self._tails[sensor].run.id

    def add(self, sensor: str, reading: Reading, now: float) -> None:
        tail, (time, values, layout, warmup) = self._tails.get(sensor), reading
        if tail is None or time < tail.time or (layout is not tail.run.layout and layout != tail.run.layout):
            before, tail = tail, _Tail(Run(secrets.randbits(62), sensor, layout))
            self._tails[sensor] = tail
            if before:
                tail.arrived = before.arrived
                self._close(before)
        if math.isfinite(time):
            tail.time, tail.arrived = time, max(now, tail.arrived + _TICK)
            tail.readings += _STAMPS.pack(tail.arrived, time, warmup) + values.astype(float, copy=False).tobytes()
        if len(tail.readings) >= BATCH_BYTES:
            self._close(tail)

    def add_event(self, event: Event) -> None:
        if tail := self._tails.get(event.source):
            tail.events.append((tail.arrived, event.as_dict()))

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            await wait_at_most(WRITE_EVERY, self._due)
            await self.try_flush()

    async def try_flush(self) -> None:
        with suppress(Failure):
            await self.flush()

    async def flush(self) -> None:
        """If the disk refuses, it raises `Failure` and keeps them for the next attempt."""
        async with self._lock:
            for tail in self._tails.values():
                self._close(tail)
            self._due.clear()
            batches, self._batches, self._bytes = self._batches, deque(), 0
            if not batches:
                return
            try:
                await on_disk(self.store.append, batches, self._process, self._clock.epoch(), self.cap)
            except EXPECTED as error:
                if self.problem is None:
                    structlog.get_logger().warning("the history is not being saved", reason=describe(error))
                self.problem = f"The history cannot be saved. {describe(error)}"
                self._batches.extendleft(reversed(batches))
                self._bytes += sum(len(batch.readings) for batch in batches)
                raise Failure(self.problem) from None
            self.problem = None

    def _close(self, tail: _Tail) -> None:
        if tail.readings or tail.events:
            self._batches.append(Batch(tail.run, bytes(tail.readings), tail.events))
            self._bytes += len(tail.readings)
            tail.readings, tail.events = bytearray(), []
        while self._bytes > MOST_BYTES:
            self._bytes -= len(self._batches.popleft().readings)
        if self._bytes >= WRITE_AT and not self.problem:
            self._due.set()
