"""One daemon to a name. Two with one node name, or from one cloned card, would publish over each other.

Each says on connecting when it started. The earlier one answers and goes on; the later stands by until it has gone.
"""

import asyncio
import secrets
import socket
import time
from collections.abc import Mapping
from contextlib import suppress

from pydantic import BaseModel, Field, ValidationError

from enosed.mqtt.client import MqttClient
from enosed.mqtt.subscriptions import Subscriptions
from enosed.tasks import wait_at_most

ANSWER_WITHIN = 0.3
"""Seconds to wait before publishing anything. A later answer counts as well."""
ASK_AGAIN_AFTER = 60.0


class Instance(BaseModel):
    started: float = Field(allow_inf_nan=False)
    token: str = Field(max_length=64)
    host: str = Field(max_length=255)


class Claim:
    def __init__(self, topics: Mapping[str, str], availability: str, subscriptions: Subscriptions) -> None:
        """`topics` has one for each name that must be ours alone, with the cure if it is not."""
        self.own = Instance(started=time.time(), token=secrets.token_hex(2), host=socket.gethostname())
        self.problem: str | None = None
        self._topics = topics
        self._lost, self._challenged, self._vacant = asyncio.Event(), asyncio.Event(), asyncio.Event()
        subscriptions.add(availability, self._on_availability)
        for topic in topics:
            subscriptions.add(topic, self._on_instance)

    async def stake(self, client: MqttClient) -> bool:
        """False if an earlier daemon answers."""
        self._lost.clear()
        self._vacant.clear()
        await self._say(client)
        await wait_at_most(ANSWER_WITHIN if self.problem is None else 10 * ANSWER_WITHIN, self._lost)
        if not self._lost.is_set():
            self.problem = None
        return self.problem is None

    async def stand_by(self) -> None:
        await wait_at_most(ASK_AGAIN_AFTER, self._vacant)

    async def defend(self, client: MqttClient) -> None:
        """Answer later daemons, and return if there is an earlier one."""
        while await self._challenged.wait() and not self._lost.is_set():
            self._challenged.clear()
            await self._say(client)

    async def called_offline(self) -> None:
        """Returns when another's last will, or that of an old connection of ours, has gone out in our name."""
        self._vacant.clear()
        await self._vacant.wait()

    async def _say(self, client: MqttClient) -> None:
        for topic in self._topics:
            await client.publish(topic, self.own.model_dump_json())

    def _on_availability(self, topic: str, payload: bytes) -> None:
        if payload == b"offline":
            self._vacant.set()

    def _on_instance(self, topic: str, payload: bytes) -> None:
        with suppress(ValidationError):
            other = Instance.model_validate_json(payload)
            if (other.started, other.token) < (self.own.started, self.own.token):
                cure = self._topics[topic]
                self.problem = self.problem if self._lost.is_set() else f"Another enosed, on {other.host}, {cure}"
                self._lost.set()
            if other != self.own:
                self._challenged.set()
