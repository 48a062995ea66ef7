"""One connection to the broker. Every call has a deadline, it leaves nothing behind, and it says why it failed."""

import asyncio
import math
import os
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import aiomqtt
from aiomqtt.exceptions import MqttConnectError
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from enosed.errors import BadInput, Failure
from enosed.mqtt.settings import MqttSettings

TIMEOUT = 10.0
"""Seconds that the broker may take to answer."""
LEAVE_WITHIN = 2.0
IN_FLIGHT = 10
"""Messages that await their acknowledgement at once. HiveMQ takes no more by default, and Mosquitto takes 20."""
MAX_PACKET = 64 * 1024
"""An MQTT 5 broker sends nothing larger. Under 3.1.1 a message has arrived before its length can be checked."""
_BAD_LOGIN = (134, 135)
_NO_RETAIN = 154
NO_RETAIN = "takes no retained messages, which Home Assistant needs. For Mosquitto, set `retain_available true`."

Result = TypeVar("Result")
Receiver = Callable[[str, bytes], None]
"""Takes a message's topic and payload."""


class BadLogin(Failure):
    """Trying again soon will not help."""


class MqttClient:
    """Good for one connection. Its calls raise `aiomqtt.MqttError`."""

    def __init__(
        self, settings: MqttSettings, receiver: Receiver, identifier: str, will: aiomqtt.Will | None, mqtt5: bool
    ) -> None:
        limit = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limit.MaximumPacketSize = MAX_PACKET
        self.will = will
        """Sent on leaving, unless it is taken away."""
        self._mqtt = aiomqtt.Client(
            settings.host,
            settings.broker_port,
            username=settings.username,
            password=settings.read_password(),
            identifier=identifier,
            will=will,
            protocol=aiomqtt.ProtocolVersion.V5 if mqtt5 else aiomqtt.ProtocolVersion.V311,
            properties=limit if mqtt5 else None,
            keepalive=settings.keepalive,
            timeout=TIMEOUT,
            max_inflight_messages=IN_FLIGHT,
            tls_context=_tls(settings) if settings.tls else None,
            queue_type=_handing_to(receiver),
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        self._mqtt.pending_calls_threshold = 1000
        self._lost: asyncio.Future[Any] | None = None

    async def open(self) -> None:
        # aiomqtt dials in a thread, which no cancellation stops, so an attempt always runs to its end.
        attempt = asyncio.create_task(self._mqtt.__aenter__())
        try:
            await asyncio.shield(attempt)
        except BaseException:
            attempt.add_done_callback(self._abandon)
            raise
        # From here on `_in_time` keeps the time. Before Python 3.12, aiomqtt's way can swallow a cancellation.
        self._mqtt.timeout = math.inf
        self._lost = asyncio.ensure_future(anext(self._mqtt.messages))
        self._lost.add_done_callback(disregard)

    def _abandon(self, attempt: asyncio.Task[Any]) -> None:
        """aiomqtt leaves the line open where the broker never answered."""
        if not attempt.cancelled() and (attempt.exception() is None or "timed out" in str(attempt.exception())):
            self._leaving = asyncio.create_task(self.leave())

    async def lost(self) -> None:
        """Raise once the connection is gone."""
        assert self._lost
        await asyncio.shield(self._lost)

    async def subscribe(self, topics: Iterable[str], qos: int = 0) -> set[str]:
        """Returns those that the broker has refused."""
        wanted = [(topic, qos) for topic in topics]
        codes: Sequence[Any] = await _in_time(self._mqtt.subscribe(wanted))
        return {topic for (topic, _), code in zip(wanted, codes, strict=False) if getattr(code, "value", code) >= 0x80}

    async def publish(self, topic: str, payload: str, retain: bool = False) -> None:
        """At QoS 1: it returns once the broker has the message."""
        await _in_time(self._mqtt.publish(topic, payload, 1, retain))

    async def ping(self) -> None:
        """A round trip that no subscriber sees."""
        await _in_time(self._mqtt.unsubscribe("enosed/ping"))

    async def leave(self) -> None:
        """A broker drops the will of a client that disconnects, so it is sent from here."""
        limit = min(TIMEOUT, LEAVE_WITHIN)
        if self.will and self._lost and not self._lost.done():
            with suppress(aiomqtt.MqttError):
                await _in_time(self._mqtt.publish(self.will.topic, self.will.payload, 0, retain=True), limit)
        with suppress(aiomqtt.MqttError):
            await _in_time(self._mqtt.__aexit__(None, None, None), limit)


@asynccontextmanager
async def connect(
    settings: MqttSettings, receiver: Receiver, identifier: str | None = None, will: aiomqtt.Will | None = None
) -> AsyncIterator[MqttClient]:
    """Raises `Failure` with the cause and the cure, also if the connection breaks inside the block."""
    try:
        client = await _open(settings, receiver, identifier or f"enosed-{os.urandom(6).hex()}", will)
        try:
            yield client
        finally:
            await client.leave()
    except aiomqtt.MqttError as error:
        raise _explain(error, settings) from None


async def _open(settings: MqttSettings, receiver: Receiver, identifier: str, will: aiomqtt.Will | None) -> MqttClient:
    """A broker that does not know MQTT 5 refuses it, or says nothing."""
    if settings.protocol != "3.1.1":
        try:
            await (client := MqttClient(settings, receiver, identifier, will, mqtt5=True)).open()
            return client
        except aiomqtt.MqttError as error:
            unknown = (
                error.rc not in (*_BAD_LOGIN, _NO_RETAIN)
                if isinstance(error, MqttConnectError)
                else "timed out" in str(error)
            )
            if settings.protocol == "5" or not unknown:
                raise
    await (client := MqttClient(settings, receiver, identifier, will, mqtt5=False)).open()
    return client


def refusal(topic: str) -> str:
    return f"The broker refuses the subscription to {topic}. Let its access list allow that."


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    path = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=path)
        # Python 3.13 would refuse an authority that states no key usage, as one made by Mosquitto's recipe. The chain
        # and the name are checked all the same.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if path := settings.cert_file:
            context.load_cert_chain(path, settings.key_file, password="")  # never prompt
    except OSError as error:
        raise BadInput(f"{path}: cannot load it ({error.strerror}). Give readable PEM files.") from None
    return context


def _explain(error: aiomqtt.MqttError, settings: MqttSettings) -> Failure:
    broker = f"The broker at {settings.address}"
    if isinstance(error, MqttConnectError) and error.rc in _BAD_LOGIN:
        return BadLogin(f"{broker} refused the login. Check the username and the password.")
    if isinstance(error, MqttConnectError) and error.rc == _NO_RETAIN:
        return Failure(f"{broker} {NO_RETAIN}")
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Failure(f"{broker} is not trusted: {error}. Check ca_file, and that host is the certificate's name.")
    if "timed out" in str(error):
        return Failure(f"{broker} does not answer. Check that it runs, and whether this port needs tls = true.")
    if isinstance(error, MqttConnectError):
        return Failure(f"{broker} refused the connection: {error}.")
    if isinstance(error, aiomqtt.MqttCodeError) or "Disconnected" in str(error):
        return Failure(f"{broker} ended the connection, or the network did.")
    return Failure(f"{broker} cannot be reached: {error}. Check that it runs, and host, port and tls.")


async def _in_time(call: Awaitable[Result], seconds: float | None = None) -> Result:
    try:
        async with asyncio.timeout(seconds or TIMEOUT):
            return await call
    except TimeoutError:
        raise aiomqtt.MqttError("Operation timed out") from None


def _handing_to(receiver: Receiver) -> type[asyncio.Queue[aiomqtt.Message]]:
    """A queue that keeps nothing, so that a flood waits in the broker and not in our memory."""

    class Handover(asyncio.Queue[aiomqtt.Message]):
        def put_nowait(self, message: aiomqtt.Message) -> None:
            # An old command must not run again, an old reading is no reading, and clearing a topic sends nothing.
            if message.payload and not message.retain:
                receiver(message.topic.value, bytes(message.payload[:MAX_PACKET]))

    return Handover


def disregard(future: asyncio.Future[Any]) -> None:
    """Keeps asyncio from logging an error that nobody was waiting for."""
    if not future.cancelled():
        future.exception()
