"""The steady clock that drivers, simulators and the daemon share, so that a demo or a test can hurry it."""

import asyncio
import time
from datetime import datetime


class Clock:
    """Seconds since its creation, running `speed` times as fast as real time. It never jumps."""

    def __init__(self, speed: float = 1.0) -> None:
        self.speed = speed
        self._origin = time.monotonic()

    def now(self) -> float:
        return (time.monotonic() - self._origin) * self.speed

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds / self.speed)

    def block(self, seconds: float) -> None:
        """Sleep in a worker thread."""
        time.sleep(max(seconds, 0.0) / self.speed)


def timestamp() -> str:
    """The wall clock, which only ever labels things."""
    return datetime.now().astimezone().isoformat(timespec="seconds")
