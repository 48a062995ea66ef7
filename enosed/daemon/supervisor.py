"""Keeping one driver going: it is opened again after a failure or a silence, with back-off."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

import structlog

from enose_drivers.clock import Clock
from enose_drivers.driver import Driver
from enose_drivers.errors import DeviceError
from enose_drivers.reading import Reading
from enosed.backoff import Backoff
from enosed.errors import EXPECTED, describe
from enosed.tasks import cancel

GRACE = 1.0
"""Real seconds in which a late reading may still arrive, in case it was the machine that stood still."""
LONGEST_NAP = 10.0
"""A driver's timeout may change, so it is looked at this often."""
HUNG_AFTER = 120.0
"""Seconds that a silent driver gets to let go of its device. After that, only a new process can help."""

Item = Reading | BaseException | None
"""A reading; why there are none just now; or None at the source's end."""


class Supervisor:
    def __init__(self, name: str, driver: Driver, clock: Clock, consume: Callable[[Item], None]) -> None:
        self._driver, self._clock, self._consume = driver, clock, consume
        self._backoff = Backoff(clock)
        self._log = structlog.get_logger().bind(sensor=name)
        self._heard = 0.0
        self._closing_since: float | None = None
        self._ever_online = False

    @property
    def hung(self) -> bool:
        return self._closing_since is not None and self._clock.now() - self._closing_since > HUNG_AFTER

    async def run(self) -> None:
        """Returns only if the source has ended for good."""
        while await self._attempt():
            await self._backoff.wait()
        self._log.info("the source has ended")
        self._consume(None)

    async def _attempt(self) -> BaseException | None:
        """Read until that stops, and return the reason."""
        self._heard = self._clock.now()
        reading, silence = asyncio.create_task(self._read()), asyncio.create_task(self._silence())
        try:
            await asyncio.wait([reading, silence], return_when=asyncio.FIRST_COMPLETED)
            silent = DeviceError(f"No reading for {self._driver.timeout:.0f} s. Check the sensor's power and wiring.")
            if error := reading.exception() if reading.done() and not reading.cancelled() else silent:
                if self._backoff.failed(problem := describe(error)):
                    self._log.warning("offline", reason=problem, exc_info=not isinstance(error, EXPECTED) and error)
                self._consume(error)
            return error
        finally:
            self._closing_since = self._clock.now()
            await cancel(reading, silence)
            self._closing_since = None

    async def _read(self) -> None:
        first = True
        async with aclosing(self._driver.readings()) as readings:
            async for reading in readings:
                if self._closing_since is not None:
                    return  # the driver swallowed its cancellation
                self._heard = self._clock.now()
                if first and (self._backoff.connected() or not self._ever_online):
                    self._log.info("online", channels=len(reading.layout.gas))
                first, self._ever_online = False, True
                self._consume(reading)

    async def _silence(self) -> None:
        clock = self._clock
        while True:
            heard = self._heard
            left = heard + self._driver.timeout - clock.now()
            await clock.sleep(min(left, LONGEST_NAP * clock.speed) if left > 0 else GRACE * clock.speed)
            if left <= 0 and self._heard == heard and clock.now() >= heard + self._driver.timeout:
                return


async def supervised(name: str, driver: Driver, clock: Clock) -> AsyncGenerator[Reading | BaseException, None]:
    """For a command that reads a device while no daemon holds it."""
    items: asyncio.Queue[Item] = asyncio.Queue()
    task = asyncio.create_task(Supervisor(name, driver, clock, items.put_nowait).run())
    try:
        while item := await items.get():
            yield item
    finally:
        await cancel(task)
