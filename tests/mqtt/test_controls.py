"""Commands over MQTT."""

import asyncio
import subprocess
import sys
import tracemalloc

import pytest

from enosed.homeassistant import commands
from support.stage import FRIDGE, NODE, Stage, hear, until

COMMAND = f"{FRIDGE}/command"


@pytest.fixture
async def send(broker, heard, stage):
    """Send a command to a running link."""
    async with stage.linked(broker.port):
        await hear(heard, f"{NODE}/availability", "online")
        yield lambda name, payload="PRESS": heard.publish(f"{COMMAND}/{name}", payload)


async def test_buttons_take_their_words_from_the_form(send, heard, stage):
    send("form", {"label": " a/b ", "freshness": "{{ x }}", "category": "x", "seconds": 30.0})
    send("form", {"category": ""})
    for button in ("record", "record_in_place", "correct", "train"):
        send(button)
    await until(lambda: len(stage.commands) == 4)
    words = {"sensor": "fridge", "label": "a/b", "freshness": "{{ x }}"}
    assert stage.commands == [
        ("record", words | {"seconds": 30, "guided": True}),
        ("record", words | {"seconds": 30, "guided": False}),
        ("correct", words),
        ("train", {"sensor": "fridge"}),
    ]
    await hear(heard, f"{FRIDGE}/status", form={"label": "a/b", "category": "", "freshness": "{{ x }}", "seconds": 30})


async def test_clean_air_does_not_inherit_the_last_foods_words(send, stage):
    send("form", {"label": "milk", "category": "dairy", "freshness": "sour"})
    send("form", {"label": "Air"})
    send("record")
    await until(lambda: stage.commands)
    assert stage.commands == [("record", {"label": "air", "sensor": "fridge", "guided": True, "seconds": None})]


async def test_a_reserved_word_empties_its_field_so_that_nothing_is_filed_under_the_old_one(send, heard, stage):
    send("form", {"label": "milk"})
    send("form", {"label": "Unavailable"})
    assert "reserves" in (await hear(heard, f"{FRIDGE}/notice", kind="failed"))["message"]
    send("record")
    await until(lambda: "Teach label first" in heard.payloads(f"{FRIDGE}/notice")[-1]["message"])
    assert stage.commands == []


async def test_the_topic_decides_the_sensor(send, heard, stage):
    heard.publish(f"{NODE}/cellar/command/train", "PRESS")
    send("record", {"label": "milk", "sensor": "cellar"})
    await until(lambda: stage.commands)
    assert stage.commands == [("record", {"label": "milk", "sensor": "fridge"})]


async def test_a_bad_command_is_refused_with_the_reason(send, heard, stage):
    cases = [
        ("record", "milk", "JSON object"),
        ("record", b"\xff\xfe", "JSON object"),
        ("record", '{"a":' * 600 + "1" + "}" * 600, "JSON object"),
        ("record", {"label": "x" * 5000}, "longer than 4096 bytes"),
        ("form", {"lable": "milk"}, "Did you mean 'label'"),
        ("form", {"label": 5}, "valid string"),
        ("form", {"seconds": -1}, "greater than"),
    ]
    for name, payload, _ in cases:
        send(name, payload)
    await until(lambda: len(heard.payloads(f"{FRIDGE}/notice")) == len(cases))
    for notice, (*_, reason) in zip(heard.payloads(f"{FRIDGE}/notice"), cases, strict=True):
        assert notice["kind"] == "failed" and reason in notice["message"]
    assert stage.commands == []


async def test_a_huge_message_stays_with_the_broker(send, broker, heard):
    if broker.embedded:
        pytest.skip("the limit needs MQTT 5")
    publisher = f"""
import paho.mqtt.publish
paho.mqtt.publish.single("{COMMAND}/record", bytes(20_000_000), qos=1, hostname="127.0.0.1", port={broker.port})
"""
    heard.unsubscribe("#")
    with broker.listen(f"{FRIDGE}/notice") as notices:
        tracemalloc.start()
        try:
            await asyncio.to_thread(subprocess.run, [sys.executable, "-c", publisher], check=True)
            notices.publish(f"{COMMAND}/record", "x" * 5000)
            notice = await hear(notices, f"{FRIDGE}/notice")
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert "longer than" in notice["message"] and len(notices.messages) == 1 and peak < 3_000_000


async def test_a_flood_is_dropped_with_one_warning(send, stage, logged):
    for _ in range(4 * commands.BURST):
        send("train")
    await until(lambda: logged and len(stage.commands) >= commands.BURST)
    assert len(stage.commands) < 4 * commands.BURST
    assert [line["event"] for line in logged] == ["dropping commands"]


async def test_a_retained_or_empty_command_is_not_run(either_broker, stage):
    with either_broker.listen(f"{NODE}/availability") as heard:
        heard.publish(f"{COMMAND}/rollback", "PRESS", retain=True)
        heard.catch_up()
        async with stage.linked(either_broker.port):
            await hear(heard, f"{NODE}/availability", "online")
            heard.publish(f"{COMMAND}/rollback", "", retain=True)
            heard.publish(f"{COMMAND}/train", "PRESS")
            await until(lambda: stage.commands)
    assert stage.commands == [("train", {"sensor": "fridge"})]


async def test_commands_can_be_switched_off(broker, heard, stage, quick_ticks):
    async with stage.linked(broker.port, commands=False):
        await hear(heard, f"{NODE}/availability", "online")
        heard.publish(f"{COMMAND}/train", "PRESS")
        heard.publish("homeassistant/status", "online")
        await until(lambda: len(heard.payloads(f"{NODE}/availability")) == 2)
    assert stage.commands == []


async def test_the_form_outlives_a_restart(broker, heard, tmp_path):
    async with Stage(tmp_path).linked(broker.port):
        await hear(heard, f"{NODE}/availability", "online")
        heard.publish(f"{COMMAND}/form", {"label": "緑茶"})
        await until(lambda: heard.payloads(f"{FRIDGE}/status")[-1]["form"]["label"])
    await hear(heard, f"{NODE}/availability", "offline")
    async with Stage(tmp_path).linked(broker.port):
        await hear(heard, f"{NODE}/availability", "online")
    assert heard.payloads(f"{FRIDGE}/status")[-1]["form"]["label"] == "緑茶"
