"""The daemon's link to the broker. It connects again for ever, and sensing never waits for it."""

import asyncio
from contextlib import suppress
from typing import Protocol

import aiomqtt
import structlog

from enose_drivers.clock import Clock
from enosed.backoff import Backoff
from enosed.errors import EXPECTED, describe
from enosed.mqtt.client import LEAVE_WITHIN, BadLogin, MqttClient, connect
from enosed.mqtt.outbox import Outbox
from enosed.mqtt.settings import MqttSettings
from enosed.mqtt.subscriptions import Subscriptions
from enosed.tasks import first_of


class Publisher(Protocol):
    """Whoever fills the outbox."""

    availability: str
    """The topic of the last will."""

    def announce(self, *, catch_up: bool) -> None:
        """Queue all that the broker should hold."""

    def withdraw(self) -> None:
        """Queue the last messages."""

    async def save(self) -> None:
        """Called before any message is sent, so that nothing is retained which a later run could not clear."""


class Link:
    def __init__(self, settings: MqttSettings, identifier: str, publisher: Publisher, clock: Clock) -> None:
        self.outbox, self.subscriptions = Outbox(), Subscriptions()
        self.subscriptions.problem = f"Connecting to {settings.address}."
        self._settings, self._identifier, self._publisher = settings, identifier, publisher
        self._backoff = Backoff(clock)
        self._log = structlog.get_logger().bind(broker=settings.address)

    @property
    def problem(self) -> str | None:
        """None while all is well."""
        return self.subscriptions.problem

    async def run(self) -> None:
        """Until cancelled. What is in the outbox at the start waits for the first attempt to connect."""
        while True:
            try:
                await self._connect()
            except Exception as error:
                self.subscriptions.problem = problem = describe(error)
                self.outbox.close()
                if self._backoff.failed(problem, permanent=isinstance(error, BadLogin)):
                    self._log.warning("no broker", reason=problem, exc_info=not isinstance(error, EXPECTED) and error)
            await self._backoff.wait()

    async def _connect(self) -> None:
        will = aiomqtt.Will(self._publisher.availability, "offline", qos=1, retain=True)
        await self._publisher.save()
        async with connect(self._settings, self.subscriptions.receive, self._identifier, will) as client:
            try:
                await first_of(client.lost(), self._serve(client))
            except asyncio.CancelledError:
                await self._say_goodbye(client)
                raise

    async def _serve(self, client: MqttClient) -> None:
        await self.subscriptions.subscribe(client)
        self.subscriptions.problem = None
        if self._backoff.connected() or self.outbox.is_open:
            self._log.info("connected", availability=self._publisher.availability)
        if not self.outbox.is_open:
            self.outbox.open()
            self._publisher.announce(catch_up=True)
        await first_of(self._deliver(client), self.subscriptions.follow(client))

    async def _deliver(self, client: MqttClient) -> None:
        while True:
            await self.outbox.wait()
            await self._publisher.save()
            await self.outbox.send_batch(client)

    async def _say_goodbye(self, client: MqttClient) -> None:
        with suppress(aiomqtt.MqttError, TimeoutError):
            self._publisher.withdraw()
            async with asyncio.timeout(LEAVE_WITHIN):
                while self.outbox:
                    await self.outbox.send_batch(client)
            await self._publisher.save()
