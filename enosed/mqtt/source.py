"""The `mqtt` driver: another node publishes raw readings, and this daemon classifies them."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncGenerator

from enose_drivers.driver import Context, Driver
from enose_drivers.errors import DeviceError
from enose_drivers.reading import Reading
from enosed.errors import Failure
from enosed.mqtt.client import connect
from enosed.mqtt.decoder import MessageDecoder, Unreadable
from enosed.mqtt.settings import MqttSettings, MqttSourceSettings
from enosed.mqtt.subscriptions import Subscriptions
from enosed.mqtt.token_bucket import TokenBucket

RATE, BURST = 100, 5000
EXAMPLE = '{"gas": 51234, "temperature": 21.5}'


class MqttSource(Driver):
    """It listens for as long as it exists, so nothing is lost while the supervisor waits to try again."""

    def __init__(self, settings: MqttSourceSettings, context: Context, subscriptions: Subscriptions) -> None:
        super().__init__(context)
        self.timeout = math.inf  # it has a time-out of its own, which can say more
        self._settings = settings
        self._subscriptions = subscriptions
        self._decoder = MessageDecoder(settings.channels, settings.timeout_seconds, self.counters)
        self._bucket = TokenBucket(RATE, BURST)
        self._waiting: deque[Reading] = deque(maxlen=BURST)
        self._arrived = asyncio.Event()
        self._complaint: str | None = None
        self._told: str | None = None
        subscriptions.add(settings.topic, self.receive)

    def receive(self, topic: str, payload: bytes) -> None:
        if self.context.trace:
            self.context.trace("received", payload)
        if not self._bucket.take():
            self.counters["dropped_messages"] += 1
            return
        try:
            self._waiting.append(self._decoder.decode(payload, self.context.clock.now()))
        except Unreadable as error:
            self.counters["bad_messages"] += 1
            self._complaint = str(error)
        else:
            self._complaint = None
            self._arrived.set()

    async def readings(self) -> AsyncGenerator[Reading, None]:
        while True:
            while self._waiting:
                self._told = None
                yield self._waiting.popleft()
            self._arrived.clear()
            try:
                async with asyncio.timeout(self._settings.timeout_seconds / self.context.clock.speed):
                    await self._arrived.wait()
            except TimeoutError:
                # Each reason is raised once. There is nothing to reopen, and a back-off would only delay the return.
                if not self._waiting and (reason := self._why_silent()) != self._told:
                    self._told = reason
                    raise DeviceError(reason) from None

    def _why_silent(self) -> str:
        topic, seconds = self._settings.topic, self._settings.timeout_seconds
        if self._complaint:
            return f"The last message on {topic} {self._complaint}. Publish one object a reading, such as {EXAMPLE}."
        return self._subscriptions.problem or f"No message on {topic} for {seconds:g} s. Check the node and its topic."


class StandaloneSource(MqttSource):
    """The same on a connection of its own, which has no will and publishes nothing."""

    def __init__(self, settings: MqttSourceSettings, context: Context, broker: MqttSettings | None) -> None:
        super().__init__(settings, context, Subscriptions())
        self._broker = broker

    async def readings(self) -> AsyncGenerator[Reading, None]:
        if self._broker is None:
            raise DeviceError("The mqtt driver needs a broker. Add an [mqtt] table.")
        self._told = None
        try:
            async with connect(self._broker, self._subscriptions.receive) as client:
                await self._subscriptions.subscribe(client)
                async for reading in super().readings():
                    yield reading
        except Failure as error:
            raise DeviceError(str(error)) from None
