"""How MQTT, the socket and anything else follow the daemon: typed events, and the calls that they may make."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import structlog

from enose_drivers.clock import Clock
from enose_drivers.reading import Reading
from enosed.core.events import Event
from enosed.status import Notice, Reply, SensorStatus

log = structlog.get_logger()


class NewReading(NamedTuple):
    source: str
    reading: Reading


class StatusChange(NamedTuple):
    """Something other than values and counters changed, or a reload added or removed the sensor."""

    source: str


DaemonEvent = NewReading | Event | Notice | StatusChange
"""For one reading they come in this order, and the sensor's status is up to date before the first."""
Subscriber = Callable[[DaemonEvent], None]
"""It is called on the event loop, in the path of the readings, so it only takes note."""


class EventBus:
    """No subscriber can harm the sensing, or another subscriber."""

    def __init__(self) -> None:
        self.subscribers: dict[str | None, tuple[Subscriber, ...]] = {None: ()}
        self._faulty: set[type] = set()

    @contextmanager
    def subscribed(self, subscriber: Subscriber, sensor: str | None = None) -> Iterator[None]:
        """To one sensor's events, or to all."""
        self.subscribers[sensor] = (*self.subscribers.get(sensor, ()), subscriber)
        try:
            yield
        finally:
            self.subscribers[sensor] = tuple(other for other in self.subscribers[sensor] if other is not subscriber)

    def publish(self, event: DaemonEvent) -> None:
        for subscriber in self.subscribers[None] + self.subscribers.get(event.source, ()):
            try:
                subscriber(event)
            except Exception:
                if type(event) not in self._faulty:
                    self._faulty.add(type(event))
                    log.exception("a subscriber failed")


class DaemonAPI(Protocol):
    clock: Clock
    state_dir: Path
    bus: EventBus

    @property
    def sensors(self) -> Collection[str]: ...

    def status(self, sensor: str) -> SensorStatus: ...

    async def execute(self, command: str, arguments: Mapping[str, Any], *, remote: bool = False) -> Reply:
        """Run one row of `enosed.daemon.commands.COMMANDS`. A refusal raises, and if `remote` is a notice too.

        A job returns once it has started; its progress is in the status and its end is a notice.
        """
