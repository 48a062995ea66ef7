"""The topics that are wanted, across connections."""

import asyncio
from itertools import chain
from typing import Any
from weakref import WeakMethod

import structlog
from paho.mqtt.matcher import MQTTMatcher

from enosed.mqtt.client import MqttClient, Receiver, refusal


class Subscriptions:
    """Hands each message to the methods that asked for its topic, for as long as their objects exist."""

    def __init__(self) -> None:
        self.problem: str | None = None
        """Why nothing can arrive, if so."""
        self._receivers: dict[str, list[WeakMethod[Receiver]]] = {}
        self._matcher: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
        self.refused: set[str] = set()
        self._subscribed: set[str] = set()
        self._added = asyncio.Event()

    def add(self, topic: str, receiver: Receiver) -> None:
        alive = [each for each in self._receivers.get(topic, ()) if each()]
        self._receivers[topic] = self._matcher[topic] = [*alive, WeakMethod(receiver)]
        self._added.set()

    def receive(self, topic: str, payload: bytes) -> None:
        for reference in chain.from_iterable(self._matcher.iter_match(topic)):
            if receiver := reference():
                receiver(topic, payload)

    async def subscribe(self, client: MqttClient, afresh: bool = True) -> None:
        """In a clean session QoS 0 loses no more than QoS 1, and it never delivers a command twice."""
        self._added.clear()
        wanted = {topic for topic, references in self._receivers.items() if any(each() for each in references)}
        if missing := wanted if afresh else wanted - self._subscribed:
            refused = await client.subscribe(missing)
            for topic in refused - self.refused:
                structlog.get_logger().warning("a subscription was refused", reason=refusal(topic))
            self.refused = self.refused - missing | refused
        self._subscribed = wanted

    async def follow(self, client: MqttClient) -> None:
        """Subscribe for the sensors that a reload adds."""
        while await self._added.wait():
            await self.subscribe(client, afresh=False)
