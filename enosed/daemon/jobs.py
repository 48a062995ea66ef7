"""Work that outlasts its command: a recording or a training."""

import asyncio
from abc import ABC, abstractmethod
from typing import ClassVar

from enosed.bus import EventBus, StatusChange
from enosed.status import JobKind, JobProgress, NoticeKind


class Job(ABC):
    kind: ClassVar[JobKind]
    task: asyncio.Task[tuple[NoticeKind, str] | Exception]
    """Set by the sensor that runs it."""

    preface = ""
    """What its command did before it, to be told with its ending."""

    def __init__(self, sensor: str, bus: EventBus, step: str) -> None:
        self._change, self._bus = StatusChange(sensor), bus
        self.progress = JobProgress(step=step)
        self.attended = False
        """Whether a client follows its progress."""
        self.stopping = asyncio.Event()
        """Set to end the job early. It keeps what is worth keeping."""

    @abstractmethod
    async def work(self) -> tuple[NoticeKind, str]:
        """How it ended, and the message."""

    def on_client_gone(self) -> None:  # noqa: B027
        """Most work goes on regardless."""

    def report(self, step: str, done: float) -> None:
        """Subscribers hear only of whole per cents."""
        progress = JobProgress(step=step, done=round(min(max(done, 0.0), 1.0), 2))
        if progress != self.progress:
            self.progress = progress
            self._bus.publish(self._change)
