"""The steady clock that drivers, simulators and the daemon share, so that a demo or a test can hurry it."""

import asyncio
import time
from datetime import datetime


def _uptime() -> float:
    """On Linux it counts on while a laptop sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Clock:
    """Seconds since its creation, running `speed` times as fast as real time. It never jumps."""

    def __init__(self, speed: float = 1.0) -> None:
        self.speed = speed
        self._origin = _uptime()

    def now(self) -> float:
        return (_uptime() - self._origin) * self.speed

    def epoch(self) -> float:
        """The Unix time of its zero. That moves when the wall clock is set, as on a Pi some time after its boot."""
        return time.time() - (_uptime() - self._origin)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds / self.speed)

    def block(self, seconds: float) -> None:
        """Sleep in a worker thread."""
        time.sleep(max(seconds, 0.0) / self.speed)


def timestamp(unix: float | None = None, timespec: str = "seconds") -> str:
    """The wall clock, which only ever labels things. By default it is now."""
    return datetime.fromtimestamp(time.time() if unix is None else unix).astimezone().isoformat(timespec=timespec)
