"""What a subscriber hears, on good days and through outages."""

import asyncio
import gc
import os

import pytest

from enosed.mqtt import client, outbox
from enosed.mqtt.client import connect
from enosed.mqtt.settings import MqttSettings
from support import daemon
from support.broker import Broker, free_port
from support.stage import FRIDGE, NODE, Stage, events, hear, until


def burst(stage, count):
    told = []
    for number in range(count):
        told += [stage.phase("transient"), stage.phase("stable"), stage.verdict(f"smell {number}")]
    return told


async def test_events_from_before_the_first_connection_arrive_complete_and_in_order(either_broker, stage):
    with either_broker.listen("enosed/#") as heard:
        async with stage.linked(either_broker.port):
            told = burst(stage, 100)
            stage.unplug()
            await hear(heard, f"{FRIDGE}/status", health="Unplugged.")
        assert events(heard) == told
        assert heard.payloads(f"{FRIDGE}/availability") == ["offline", "online", "offline"]


async def test_state_goes_before_online_and_offline_before_state(broker, heard, stage):
    async with stage.linked(broker.port):
        stage.phase("stable")
        stage.verdict("milk")
        stage.unplug()
        await hear(heard, f"{FRIDGE}/status", problem=True)
    leaves = {f"{FRIDGE}/state": lambda state: state["phase"], f"{FRIDGE}/availability": str}
    story = [leaves[topic](payload) for topic, payload, _ in heard.messages if topic in leaves]
    assert story == ["offline", None, "stable", "online", "stable", "offline", None]


@pytest.mark.parametrize("turns", range(5))
async def test_a_clean_stop_sends_what_waits_and_leaves_no_verdict_retained(either_broker, stage, turns):
    async def tell():
        for _ in range(turns):  # of the loop, so that the stop meets the batch at each stage
            await asyncio.sleep(0)
        return burst(stage, 3)

    with either_broker.listen("enosed/#") as heard:
        async with stage.linked(either_broker.port):
            await hear(heard, f"{NODE}/availability", "online")
            await asyncio.to_thread(heard.catch_up)
            telling = asyncio.create_task(tell())
        await hear(heard, f"{NODE}/availability", "offline")
        await hear(heard, f"{FRIDGE}/availability", "offline")
        await hear(heard, f"{FRIDGE}/state", label=None)
    assert events(heard) == await telling
    retained = either_broker.retained("enosed/#")
    assert retained[f"{NODE}/availability"] == retained[f"{FRIDGE}/availability"] == "offline"
    assert "smell 2" not in str(retained)


async def test_after_an_outage_only_what_still_holds_is_sent(either_broker, stage, logged):
    async with stage.linked(either_broker.port) as link:
        await until(lambda: link.problem is None)
        either_broker.stop()
        await until(lambda: link.problem)
        *_, phase, verdict = burst(stage, 5)
        # Nothing runs on the loop between these two, so the subscriber is back first.
        either_broker.start()
        with either_broker.listen("#") as heard:
            await hear(heard, f"{FRIDGE}/smell", label="smell 4")
            assert events(heard) == [phase, verdict]
            assert heard.payloads(f"{NODE}/availability") == ["online"]
            assert heard.payloads(f"{FRIDGE}/state")[0]["label"] == "smell 4"
            assert any(each.topic.startswith("homeassistant/device/") for each in heard.messages)
    assert logged[-1]["event"] == "connected"


async def test_a_verdict_that_was_told_does_not_alert_again_after_an_outage(broker, heard, stage):
    async with stage.linked(broker.port):
        stage.phase("stable")
        stage.verdict("milk")
        await hear(heard, f"{FRIDGE}/smell")
        stage.change(problem="A later message, which proves that the alert was acknowledged.")
        await hear(heard, f"{FRIDGE}/status", problem=True)
        broker.stop()
        with broker.start().listen("#") as later:
            await hear(later, f"{FRIDGE}/verdict", label="milk")
            stage.phase("recovering")
            await hear(later, f"{FRIDGE}/phase", phase="recovering")
            assert later.payloads(f"{FRIDGE}/smell") == []


async def test_it_starts_before_the_broker(stage):
    broker = Broker()
    async with stage.linked(broker.port) as link:
        burst(stage, 2)
        phase = stage.phase("recovering")
        await until(lambda: "cannot be reached" in link.problem)
        with broker, broker.listen("#") as heard:
            await hear(heard, f"{FRIDGE}/phase")
            assert events(heard) == [phase]


async def test_a_stalled_broker_is_handed_no_verdict_to_pass_on_later(broker, heard, stage, monkeypatch):
    monkeypatch.setattr(outbox, "TRUSTED_FOR", 0)
    async with stage.linked(broker.port) as link:
        stage.phase("stable")
        await hear(heard, f"{FRIDGE}/phase")
        with monkeypatch.context() as patch:
            patch.setattr(client, "TIMEOUT", 0.1)
            broker.freeze()
            stage.verdict("gone by then")
            await until(lambda: link.problem)
        assert "does not answer" in link.problem
        stage.phase("baseline")
        broker.thaw()
        await hear(heard, f"{FRIDGE}/phase", phase="baseline")
        await hear(heard, f"{NODE}/availability", "online")
    assert "gone by then" not in str(heard.messages)


async def test_a_broker_that_does_not_know_mqtt_5_is_spoken_to_in_3_1_1(stage, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 1)
    with Broker(embedded=True) as broker, broker.listen("enosed/#") as heard:
        async with stage.linked(broker.port, protocol="auto"):
            await hear(heard, f"{NODE}/availability", "online")


async def test_a_broker_that_falls_too_far_behind_gets_the_present_state(broker, heard, stage, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 50)
    async with stage.linked(broker.port):
        await hear(heard, f"{NODE}/availability", "online")
        *_, phase, verdict = burst(stage, 100)
        await hear(heard, f"{FRIDGE}/verdict")
    assert events(heard) == [phase, verdict]


async def test_a_verdict_that_waited_too_long_is_dropped(broker, heard, stage, monkeypatch):
    monkeypatch.setattr(outbox, "FRESH_FOR", -1)
    async with stage.linked(broker.port):
        told = [stage.phase("stable"), stage.verdict("milk"), stage.phase("recovering")]
        await hear(heard, f"{FRIDGE}/phase", phase="recovering")
    assert events(heard) == told[::2]


def footprint():
    gc.collect()
    return len(asyncio.all_tasks()), len(os.listdir("/proc/self/fd"))  # noqa: PTH208


@pytest.mark.parametrize("hours", [1, pytest.param(24, marks=pytest.mark.soak)])
@pytest.mark.parametrize("trouble", ["stopped", "stalled", "refusing"])
async def test_hours_without_a_broker_leave_nothing_behind(trouble, hours, tmp_path, logged, monkeypatch, caplog):
    monkeypatch.setattr(client, "TIMEOUT", 0.01 if trouble == "stalled" else 10)
    stage = Stage(tmp_path)
    attempts, waits = asyncio.Queue(), []

    async def sleep(seconds):
        waits.append(seconds)
        attempts.put_nowait(None)
        await attempts.join()

    stage.clock.sleep, stage.clock.now = sleep, lambda: sum(waits)
    with Broker("allow_anonymous false") as broker:
        if trouble == "refusing" and broker.embedded:
            pytest.skip("only Mosquitto can refuse a login")
        if trouble == "stalled":
            # A frozen process would fill its backlog, and each attempt would then take seconds.
            silent = await asyncio.start_server(_ignore, "127.0.0.1", broker_port := free_port())
        else:
            broker_port = broker.port if trouble == "refusing" else free_port()
        async with stage.linked(broker_port) as link:
            footprints = []
            while stage.clock.now() < hours * 3600:
                await attempts.get()
                burst(stage, 3)
                if not footprints or stage.clock.now() >= hours * 3600:
                    footprints.append(footprint())
                assert link.problem and len(link.outbox) == 0
                attempts.task_done()
        if trouble == "stalled":
            silent.close()
    (tasks, files), (later_tasks, later_files) = footprints
    assert later_tasks <= tasks + 2 and later_files <= files + 2
    assert [line["event"] for line in logged] == ["no broker"]
    assert caplog.records == []


async def _ignore(reader, writer):
    await reader.read()
    writer.close()


@pytest.mark.parametrize("turns", [0, 1, 2, 3, 5, 8, 13, 40])
async def test_a_stop_at_any_moment_of_connecting_leaves_nothing_behind(turns, broker, caplog):
    async def stay():
        async with connect(MqttSettings(port=broker.port), print) as connected:
            await connected.lost()

    before, task = footprint(), asyncio.create_task(stay())
    for _ in range(turns):
        await asyncio.sleep(0.0002)
    task.cancel()
    await asyncio.wait([task])
    await daemon.until(lambda: all(now <= then for now, then in zip(footprint(), before, strict=True)))
    # paho may tell of the socket that was shut under it. asyncio must have nothing to say.
    assert task.cancelled() and [record for record in caplog.records if record.name != "mqtt"] == []
