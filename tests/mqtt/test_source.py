"""Readings that other nodes publish."""

import asyncio
import json
import math
from contextlib import aclosing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_drivers.clock import Clock
from enose_drivers.driver import Context
from enose_drivers.errors import DeviceError
from enose_drivers.records import Unreadable
from enosed.config import build_driver
from enosed.mqtt import source
from enosed.mqtt.settings import MqttSettings, MqttSourceSettings
from enosed.mqtt.subscriptions import Subscriptions
from support.columns import by_name, message_decoder
from support.daemon import VirtualClock
from support.stage import NODE, hear, until

PANTRY = MqttSourceSettings(topic="pantry/readings")


def decode(*messages, every=1.0, **keys):
    decoder, _ = message_decoder(**keys)
    payloads = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    return [each for at, payload in enumerate(payloads) for each in decoder.decode("node", payload, 1000 + every * at)]


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (b'{"gas": 5e4, "mq3": null, "mq4": NaN, "mq5": 1e999}', {"gas": 5e4, "mq5": None}),
        (b'{"gas": "51234.5", "mq3": "nan", "unit": "ohm", "ok": true}', {"gas": 51234.5}),
        (b'{"gas": 1, "RSSI": -60, "uptime": 77, "Temp": 4, "RH": 80}\0', {"gas": 1, "temperature": 4, "humidity": 80}),
        (b'{"gas": [1, 2], "humidity": [70, 71]}\r\n', {"gas_0": 1, "gas_1": 2, "humidity_0": 70, "humidity_1": 71}),
        (
            b'{"Time": "2027-01-02T10:00:00", "BME680": {"Temperature": 4, "DewPoint": 1, "Gas": 51}, "TempUnit": "C"}',
            {"BME680.Gas": 51, "temperature": 4},
        ),
    ],
)
def test_messages_as_nodes_really_send_them(payload, expected):
    assert by_name(*decode(payload)) == expected


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"51234", "not a JSON object"),
        (b"{gas: 1}", "not JSON"),
        (b'{"gas": "\xff"}', "no number"),
        (b"[" * 5000, "not JSON"),
        (b'{"a": {"b": {"c": {"d": {"e": 1}}}}}', "nested"),
        (b'{"temperature": 4, "gas": null}', "no number for any gas"),
        (b'{"gas": 1' + b"0" * 400 + b"}", "no number for any gas"),
        (b'{"": 1}', "name that is empty"),
        ({"gas": list(range(513))}, "more than 512 channels"),
        ({"gas": 1, "note": "x" * 40_000}, "longer than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_is_refused_with_the_reason(payload, reason):
    with pytest.raises(Unreadable, match=reason):
        decode(payload)


def test_channels_go_by_name_and_one_stray_message_changes_nothing():
    both, more = {"a": 1, "b": 2}, {"a": 1, "b": 2, "c": 3}
    readings = decode(both, {"b": 2, "a": 1}, {"b": 2}, more, both, more, more, more)
    assert [by_name(each) for each in readings] == [both, both, {"a": None, "b": 2}, both, both, both, both, more]
    assert all(each.layout is readings[0].layout for each in readings[:-1])


def test_named_channels_are_the_only_ones_taken():
    (reading,) = decode({"iaq": 50, "count": 7, "gas": 1}, channels=["gas", "count"])
    assert by_name(reading) == {"gas": 1, "count": 7}


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([None, None, None], [1000, 1000.5, 1001]),
        ([10, 13, 16], [10, 13, 16]),  # a burst after a stall keeps the node's spacing
        ([10, 13, 0, 3], [10, 13, 13.5, 16.5]),  # a reboot
        ([10, 1.8e9, 1.8e9 + 2], [10, 10.5, 12.5]),  # the node's clock is set
        ([0, 500, 1000], [0, 0.5, 1]),  # milliseconds
        ([7, 7, 8, 8, 9], [7, 7.5, 8, 8.5, 9]),
    ],
)
def test_time_is_the_nodes_while_that_is_believable(stamps, times):
    assert [each.time for each in decode(*({"time": stamp, "gas": 1} for stamp in stamps), every=0.5)] == times


NAMES = st.sampled_from(["gas", "time", "Temp", "rssi"]) | st.text(max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
OBJECTS = st.dictionaries(NAMES, VALUES, max_size=4).map(lambda fields: json.dumps({"gas": 1, **fields}).encode())


@given(st.lists(OBJECTS | st.binary(max_size=30), max_size=8))
def test_any_messages_give_refusals_or_sound_readings_in_time_order(payloads):
    decoder, last = message_decoder()[0], -math.inf
    for arrival, payload in enumerate(payloads):
        with suppress(Unreadable):
            for reading in decoder.decode("node", payload, arrival):
                assert last <= reading.time < math.inf and "time" not in reading.layout.columns
                assert len(reading.values) == len(reading.layout.columns) and not np.isinf(reading.values).any()
                last = reading.time


async def test_readings_come_over_the_daemons_connection_also_after_an_outage(either_broker, stage):
    with either_broker.listen(f"{NODE}/availability") as node:
        node.publish(PANTRY.topic, {"gas": 1}, retain=True)
        node.catch_up()
        async with stage.linked(either_broker.port) as link:
            driver = source.MqttSource(PANTRY, Context(), link.subscriptions)
            await hear(node, f"{NODE}/availability", "online")
            node.publish(PANTRY.topic, "garbage")
            node.publish(PANTRY.topic, {"gas": 2})
            async with aclosing(driver.readings()) as readings:
                assert by_name(await anext(readings)) == {"gas": 2}
                either_broker.stop()
                with either_broker.start().listen(f"{NODE}/availability") as back:
                    await hear(back, f"{NODE}/availability", "online")
                    back.publish(PANTRY.topic, {"gas": 3})
                assert by_name(await anext(readings)) == {"gas": 3}
    assert driver.counters == {"bad_messages": 1}


async def first_reading(driver, node):
    async with aclosing(driver.readings()) as readings:
        reading = asyncio.ensure_future(anext(readings))
        while not reading.done():
            node.publish(PANTRY.topic, {"gas": 2})
            await asyncio.wait([reading], timeout=0.02)
        return by_name(reading.result())


async def test_a_source_added_by_a_reload_is_subscribed(broker, heard, stage):
    async with stage.linked(broker.port) as link:
        await until(lambda: link.problem is None)
        assert await first_reading(source.MqttSource(PANTRY, Context(), link.subscriptions), heard) == {"gas": 2}


async def test_without_a_daemon_it_connects_by_itself(broker, heard):
    driver = build_driver(PANTRY, Context(), MqttSettings(port=broker.port))
    assert await first_reading(driver, heard) == {"gas": 2}
    broker.stop()
    with pytest.raises(DeviceError, match="cannot be reached"):
        await anext(driver.readings())


@pytest.mark.parametrize(
    ("outage", "payload", "reason"),
    [(None, b"", "No reading on pantry/readings for 660 s"), ("Down.", b"", "Down"), (None, b"21.5", "JSON object")],
)
async def test_silence_is_explained(outage, payload, reason):
    driver = source.MqttSource(PANTRY, Context(Clock(1e5)), subscriptions := Subscriptions())
    subscriptions.problem = outage
    if payload:
        driver.receive(PANTRY.topic, payload)
    with pytest.raises(DeviceError, match=reason):
        await anext(driver.readings())


async def test_a_long_silence_is_raised_once_so_that_the_return_is_not_delayed():
    driver = source.MqttSource(PANTRY, Context(Clock(1e6)), Subscriptions())
    with pytest.raises(DeviceError):
        await anext(driver.readings())
    asyncio.get_running_loop().call_later(0.05, driver.receive, PANTRY.topic, b'{"gas": 1}')
    async with aclosing(driver.readings()) as readings:
        assert by_name(await anext(readings)) == {"gas": 1}
        with pytest.raises(DeviceError):
            await anext(readings)


@pytest.mark.parametrize(
    ("gaps", "timeout"),
    [([], 660), ([300] * 4, 750), ([1] * 4, 30), ([60, 5000, 60, 60], 150), ([3600] * 4, 9000)],
)
async def test_the_time_out_follows_the_nodes_period_and_outlasts_a_restart(gaps, timeout):
    driver = source.MqttSource(PANTRY, context := Context(VirtualClock()), Subscriptions())
    for gap in (0, *gaps):
        await context.clock.advance(gap)
        driver.receive(PANTRY.topic, b'{"gas": 1}')
    assert driver.longest_silence == timeout
    assert source.MqttSource(PANTRY, context, Subscriptions()).longest_silence >= timeout


def test_a_flood_is_dropped_and_counted():
    driver = source.MqttSource(PANTRY, Context(), Subscriptions())
    for _ in range(3 * source.BURST):
        driver.receive(PANTRY.topic, b'{"gas": 1}')
    assert source.BURST < driver.counters["dropped_messages"] <= 2 * source.BURST
