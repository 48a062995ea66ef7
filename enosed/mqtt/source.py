"""The `mqtt` driver: another node publishes raw readings, and this daemon classifies them."""

import asyncio
import math
from collections import deque
from collections.abc import AsyncGenerator
from itertools import pairwise

from enose_drivers.driver import Context, Driver
from enose_drivers.errors import DeviceError
from enose_drivers.reading import Reading
from enose_drivers.records import Unreadable
from enosed.errors import Failure
from enosed.mqtt.client import connect, refusal
from enosed.mqtt.decoder import MessageDecoder
from enosed.mqtt.settings import MqttSettings, MqttSourceSettings
from enosed.mqtt.subscriptions import Subscriptions
from enosed.mqtt.token_bucket import TokenBucket
from enosed.tasks import wait_at_most

RATE, BURST = 100, 5000
EXAMPLE = '{"gas": 51234, "temperature": 21.5}'
FIRST_TIMEOUT = 660.0
"""Seconds, until the node's period is known. Tasmota's is 300 by default, and one message may be lost."""
PERIODS, SHORTEST_TIMEOUT, LONGEST_TIMEOUT = 2.5, 30.0, 9000.0
"""The time-out in periods, and its bounds: Wi-Fi takes a while to return, and Tasmota's period is at most an hour."""
LOOK_EVERY = 5.0
"""Seconds between looks at whether the broker has refused the topic."""


class MqttSource(Driver):
    """It listens for as long as it exists, so nothing is lost while the supervisor waits to try again."""

    def __init__(self, settings: MqttSourceSettings, context: Context, subscriptions: Subscriptions) -> None:
        super().__init__(context)
        self.timeout = math.inf  # it has a time-out of its own, which can say more
        self._settings, self._subscriptions = settings, subscriptions
        self._decoder = MessageDecoder(settings, self)
        self._bucket = TokenBucket(RATE, BURST)
        self._waiting: deque[Reading] = deque(maxlen=BURST)
        self._arrivals: deque[float] = deque(maxlen=17)
        self._arrived = asyncio.Event()
        self._complaint: str | None = None
        self._told: str | None = None
        subscriptions.add(settings.topic, self.receive)

    @property
    def longest_silence(self) -> float:
        """The node's period is the second longest of its last gaps, since the longest may have been an outage."""
        gaps, memory = sorted(later - earlier for earlier, later in pairwise(self._arrivals)), self.context.memory
        if len(gaps) >= 3:
            learnt = min(max(PERIODS * gaps[-2], SHORTEST_TIMEOUT), LONGEST_TIMEOUT)
            memory["timeout"] = max(round(learnt, -2), FIRST_TIMEOUT)
        else:
            learnt = memory.get("timeout", FIRST_TIMEOUT)
        return self._settings.timeout_seconds or learnt

    def receive(self, topic: str, payload: bytes) -> None:
        if self.context.trace:
            self.context.trace("received", payload)
        if not self._bucket.take():
            self.counters["dropped_messages"] += 1
            return
        try:
            self._keep(self._decoder.decode(topic, payload, self.context.clock.now()))
            self._complaint = self._decoder.trouble
        except Unreadable as error:
            self.counters["bad_messages"] += 1
            self._complaint = str(error)
        self._arrived.set()

    def _keep(self, readings: list[Reading]) -> None:
        self._waiting += readings
        if readings:
            self._arrivals.append(self.context.clock.now())

    async def readings(self) -> AsyncGenerator[Reading, None]:
        clock, gatherer = self.context.clock, self._decoder.gatherer
        deadline = clock.now() + self.longest_silence
        while True:
            if clock.now() >= gatherer.due:
                self._keep(self._decoder.flush())
            while self._waiting:
                self._told, deadline = None, clock.now() + self.longest_silence
                yield self._waiting.popleft()
            # Each reason is raised once. There is nothing to reopen, and a back-off would only delay the return.
            refused = self._settings.topic in self._subscriptions.refused
            if (refused or clock.now() >= deadline) and (reason := self._why_silent(refused)) != self._told:
                self._told = reason
                raise DeviceError(reason)
            self._arrived.clear()
            wait = min(gatherer.due, deadline if deadline > clock.now() else math.inf) - clock.now()
            await wait_at_most(min(wait, LOOK_EVERY) / clock.speed, self._arrived)

    def _why_silent(self, refused: bool) -> str:
        topic = self._settings.topic
        if refused:
            return refusal(topic)
        if self._complaint:
            return f"The last message on {topic} {self._complaint}. A reading is such as {EXAMPLE}."
        cure = "Check the node." if self._arrivals else "Check the node, its topic, and the broker's access list."
        return self._subscriptions.problem or f"No reading on {topic} for {self.longest_silence:.0f} s. {cure}"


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
