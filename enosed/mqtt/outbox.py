"""Messages on their way to the broker: in order, bounded, and dropped rather than sent late."""

import asyncio
import json
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from enosed.errors import Failure
from enosed.mqtt.client import MqttClient, disregard

MAX_WAITING = 20_000
BATCH = 50
FRESH_FOR = 30.0
"""Seconds after which a verdict that is still waiting is dropped."""
TRUSTED_FOR = 0.25
"""Seconds for which an acknowledgement proves the broker awake."""


class _Message(NamedTuple):
    topic: str
    payload: str
    retain: bool
    expires: float
    delivered: Callable[[], object] | None


class Outbox:
    def __init__(self) -> None:
        self.is_open = True
        """While it is closed, messages are dropped: the present state is sent when the broker returns."""
        self._waiting: deque[_Message] = deque()
        self._news = asyncio.Event()
        self._acknowledged = -math.inf
        self._sending: asyncio.Future[list[None]] | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False
        self._waiting.clear()
        if self._sending:
            self._sending.cancel()

    def put(
        self,
        topic: str,
        payload: str | Mapping[str, Any],
        *,
        retain: bool = False,
        expiring: bool = False,
        delivered: Callable[[], object] | None = None,
    ) -> None:
        if not self.is_open:
            return
        text = payload if isinstance(payload, str) else json.dumps(payload, allow_nan=False)
        expires = time.monotonic() + FRESH_FOR if expiring else math.inf
        self._waiting.append(_Message(topic, text, retain, expires, delivered))
        self._news.set()
        if len(self._waiting) > MAX_WAITING:
            self.close()

    async def wait(self) -> None:
        """Return when there is something to send. Raises `Failure` after an overflow, to start afresh."""
        while self.is_open and not self._waiting:
            self._news.clear()
            await self._news.wait()
        if not self.is_open:
            raise Failure(f"The broker fell {MAX_WAITING} messages behind, and they were dropped.")

    async def send_batch(self, client: MqttClient) -> None:
        """If it is cancelled, as at a stop, the batch goes on, and the next call waits for it."""
        if self._sending and not self._sending.done():
            await asyncio.wait([self._sending])
        # A stalled broker would find a verdict in its socket hours later, and pass it on as new.
        expiring = any(each.expires < math.inf for each in islice(self._waiting, BATCH))
        if expiring and time.monotonic() - self._acknowledged > TRUSTED_FOR:
            await client.ping()
        batch = [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]
        batch = [each for each in batch if each.expires > time.monotonic()]
        self._sending = asyncio.gather(*(client.publish(each.topic, each.payload, each.retain) for each in batch))
        self._sending.add_done_callback(disregard)
        await asyncio.shield(self._sending)
        self._acknowledged = time.monotonic()
        for each in batch:
            if each.delivered:
                each.delivered()
