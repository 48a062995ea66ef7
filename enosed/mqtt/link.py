"""The daemon's link to the broker. It connects again for ever, and sensing never waits for it."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol

import aiomqtt
import structlog

from enose_drivers.clock import Clock
from enosed.backoff import Backoff
from enosed.errors import EXPECTED, Failure, describe
from enosed.mqtt.claim import Claim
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
    def __init__(
        self, settings: MqttSettings, identifier: str, names: Mapping[str, str], publisher: Publisher, clock: Clock
    ) -> None:
        """`names` are for its `Claim`."""
        self.outbox, self.subscriptions = Outbox(), Subscriptions()
        self.subscriptions.problem = f"Connecting to {settings.address}."
        self._settings, self._publisher = settings, publisher
        self._claim = Claim(names, publisher.availability, self.subscriptions)
        self._identifier = identifier + self._claim.own.token
        """Each process has its own, since a broker throws a client out for another of the same."""
        self._backoff = Backoff(clock)
        self._log = structlog.get_logger().bind(broker=settings.address)

    @property
    def problem(self) -> str | None:
        """None while all is well."""
        return self.subscriptions.problem

    @property
    def standing_by(self) -> bool:
        return self._claim.problem is not None

    async def run(self) -> None:
        """Until cancelled. What is in the outbox at the start waits for the first attempt to connect."""
        while True:
            try:
                await self._connect()
            except Exception as error:
                self._fail(error)
            await self._backoff.wait()

    def _fail(self, error: Exception) -> None:
        self.subscriptions.problem = problem = describe(error)
        self.outbox.close()
        if self._backoff.failed(problem, permanent=isinstance(error, BadLogin)):
            self._log.warning("no broker", reason=problem, exc_info=not isinstance(error, EXPECTED) and error)

    async def _connect(self) -> None:
        will = aiomqtt.Will(self._publisher.availability, "offline", qos=1, retain=True)
        await self._publisher.save()
        async with connect(self._settings, self.subscriptions.receive, self._identifier, will) as client:
            try:
                await first_of(client.lost(), self._serve(client, will))
            except asyncio.CancelledError:
                if not self.standing_by:
                    await self._say_goodbye(client)
                raise

    async def _serve(self, client: MqttClient, will: aiomqtt.Will) -> None:
        await self.subscriptions.subscribe(client)
        while True:
            if await self._claim.stake(client):
                client.will = will
                await self._publish(client)
            client.will = None
            self._fail(Failure(self._claim.problem))
            await self._claim.stand_by()

    async def _publish(self, client: MqttClient) -> None:
        """Returns if the name turns out to be another daemon's."""
        self.subscriptions.problem = None
        if self._backoff.connected() or self.outbox.is_open:
            self._log.info("connected", availability=self._publisher.availability)
        if not self.outbox.is_open:
            self.outbox.open()
            self._publisher.announce(catch_up=True)
        jobs = self._deliver(client), self.subscriptions.follow(client), self._stay_online()
        await first_of(self._claim.defend(client), *jobs)

    async def _stay_online(self) -> None:
        while True:
            await self._claim.called_offline()
            self._publisher.announce(catch_up=False)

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
