"""Brokers that refuse something, and two daemons on one. All against Mosquitto."""

import asyncio
import json
import shutil
import signal
from pathlib import Path

import pytest

from enose_drivers.driver import Context
from enose_drivers.errors import DeviceError
from enosed.config import build_driver
from enosed.mqtt import check
from enosed.mqtt.settings import MqttSettings, MqttSourceSettings
from support.broker import MOSQUITTO, Broker
from support.command import enosed
from support.daemon import running, sniff, wait_until, write_config
from support.stage import FRIDGE, NODE, Stage, hear, until

pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
DYNAMIC_SECURITY = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None)


def configure(folder, broker, keys='node = "kitchen"\n'):
    folder.mkdir(exist_ok=True)
    config = write_config(folder, sniff("air", seconds=600), speed=5)
    config.write_text(f"{config.read_text()}[mqtt]\nport = {broker.port}\n{keys}")
    return config


def broker_finding(config, status):
    findings = map(json.loads, enosed("doctor", "-c", config, "--json", status=status).stdout.splitlines())
    return next(finding["text"] for finding in findings if finding["subject"] == "broker")


async def test_an_access_list_without_discovery(tmp_path):
    (acl := tmp_path / "acl").write_text("topic readwrite enosed/#\ntopic readwrite test/#\n")
    with Broker("allow_anonymous true", f"acl_file {acl}") as broker:
        with running(config := configure(tmp_path, broker)) as daemon:
            wait_until(lambda: daemon.client.status().broker.connected)
            assert "drops our messages under homeassistant/#" in broker_finding(config, 1)
        assert await check.check_broker(MqttSettings(port=broker.port, discovery=False), "kitchen") == []


@pytest.mark.skipif(not DYNAMIC_SECURITY, reason="needs the one plug-in of Mosquitto's that refuses subscriptions")
@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
async def test_a_refused_subscription(tmp_path, protocol):
    rules = {
        "defaultACLAccess": dict.fromkeys(["publishClientSend", "publishClientReceive", "subscribe"], True),
        "roles": [{"rolename": "r", "acls": [{"acltype": "subscribePattern", "topic": "pantry/#", "allow": False}]}],
        "groups": [{"groupname": "g", "roles": [{"rolename": "r"}]}],
        "anonymousGroup": "g",
    }
    (file := tmp_path / "rules.json").write_text(json.dumps(rules))
    with Broker("allow_anonymous true", f"plugin {DYNAMIC_SECURITY}", f"plugin_opt_config_file {file}") as broker:
        settings = MqttSettings(port=broker.port, protocol=protocol)
        (problem,) = await check.check_broker(settings, "kitchen", ["pantry/readings", "cellar/readings"])
        assert "refuses the subscription to pantry/readings" in problem
        with pytest.raises(DeviceError, match="refuses the subscription"):
            await anext(build_driver(MqttSourceSettings(topic="pantry/readings"), Context(), settings).readings())


async def test_a_broker_that_retains_nothing(stage):
    with Broker("allow_anonymous true", "retain_available false") as broker:
        for protocol in ("5", "3.1.1"):
            (problem,) = await check.check_broker(MqttSettings(port=broker.port, protocol=protocol), "kitchen")
            assert "retain_available true" in problem
        async with stage.linked(broker.port) as link:
            await until(lambda: "Connecting" not in link.problem)
            assert "retain_available true" in link.problem


def test_a_cloned_card_stands_by_and_takes_over(broker, heard, tmp_path):
    with running(config := configure(tmp_path / "first", broker)) as first:
        heard.wait(f"{NODE}/tape/availability", "online")
        copy = configure(tmp_path / "copy", broker)
        (copy.parent / "state").mkdir()
        shutil.copy(config.parent / "state/mqtt.json", copy.parent / "state")
        with running(copy) as second:
            wait_until(lambda: "cloned card" in (second.client.status().broker.problem or ""))
            assert "cloned card" in broker_finding(copy, 1)
            assert "may use all the topics" in broker_finding(config, 0)
            assert heard.payloads(f"{NODE}/availability") == ["online"] and "no broker" not in first.log()
            first.send_signal(signal.SIGKILL)
            first.wait()
            wait_until(lambda: heard.payloads(f"{NODE}/availability")[:3] == ["online", "offline", "online"])
            assert second.client.status().broker.connected


async def test_a_later_daemon_of_the_same_name_takes_no_commands_and_leaves_in_silence(broker, heard, stage, tmp_path):
    (tmp_path / "later").mkdir()
    async with stage.linked(broker.port):
        await hear(heard, f"{NODE}/availability", "online")
        async with (later := Stage(tmp_path / "later")).linked(broker.port) as link:
            await until(lambda: "Give each its own `node`" in link.problem)
            for count in (1, 2):
                heard.publish(f"{FRIDGE}/command/train", "{}")
                await until(lambda count=count: len(stage.commands) == count)
        await asyncio.to_thread(heard.catch_up)
        assert later.commands == [] and heard.payloads(f"{NODE}/availability") == ["online"]


async def test_another_daemons_will_does_not_leave_it_offline(broker, heard, stage):
    async with stage.linked(broker.port):
        await hear(heard, f"{NODE}/availability", "online")
        heard.publish(f"{NODE}/availability", "offline", retain=True)
        await until(lambda: heard.payloads(f"{NODE}/availability") == ["online", "offline", "online"])
