"""Trying out all that the daemon needs of a broker, which may drop a message in silence."""

import asyncio
import os
from collections.abc import Sequence

import aiomqtt

from enosed.errors import EXPECTED
from enosed.mqtt.client import NO_RETAIN, connect, refusal
from enosed.mqtt.settings import MqttSettings
from enosed.tasks import first_of, wait_at_most

ECHO_WITHIN = 5.0


async def check_broker(settings: MqttSettings, node: str, sources: Sequence[str] = ()) -> list[str]:
    """Each problem with its cure. `sources` are the topics of other nodes. It leaves nothing on the broker."""
    name, root = f"check-{os.urandom(4).hex()}", f"enosed/{node}"
    # Home Assistant reads only what ends in /config, and the daemon only the commands of its sensors.
    echoes = {f"{root}/{name}/state": "enosed/#"}
    if settings.discovery:
        echoes[f"{settings.discovery_prefix}/device/enosed_{name}/check"] = f"{settings.discovery_prefix}/#"
    wanted = [*sources, *[f"{root}/+/command/+"] * settings.commands, *settings.birth_topics[:1]]
    unheard, all_heard = set(echoes), asyncio.Event()

    def receive(topic: str, payload: bytes) -> None:
        unheard.discard(topic)
        if not unheard:
            all_heard.set()

    broker = f"The broker at {settings.address}"
    try:
        async with connect(settings, receive) as client:
            refused = await client.subscribe([*echoes, *wanted], qos=1)
            for topic in echoes:
                await client.publish(topic, "{}")
            await wait_at_most(ECHO_WITHIN, all_heard)
            problems = [refusal(topic) for topic in wanted if topic in refused]
            for place in (place for topic, place in echoes.items() if topic in unheard):
                problems.append(
                    f"{broker} drops our messages under {place}. Let its access list allow readwrite there."
                )
            try:
                await first_of(client.publish(f"{root}/{name}/state", "", retain=True), client.lost())
            except aiomqtt.MqttError:
                problems.append(f"{broker} {NO_RETAIN}")
            return problems
    except EXPECTED as error:
        return [str(error)]
