"""What Home Assistant is told. tests/home_assistant checks how a real one takes it."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from enose_drivers.errors import BadFile
from enose_drivers.reading import Layout
from enosed.core.events import LabelPath
from enosed.homeassistant.state import MqttState
from support.stage import FRIDGE, NODE, Stage, hear, until

FIXTURE = Path(__file__).parents[1] / "fixtures" / "mqtt-1.json"


def configs(listener):
    return [each.payload for each in list(listener.messages) if each.topic.endswith("/config")]


async def retained_after_a_run(broker, stage, **settings):
    """Everything on the broker, once the link has cleared its ghosts and stopped."""
    root = f"enosed/{settings.get('node', 'kitchen')}/"
    async with stage.linked(broker.port, **settings):

        def settled():
            topics = broker.retained("enosed/#")
            sensors = {topic.split("/")[2] for topic in topics}
            return all(topic.startswith(root) for topic in topics) and sensors == {"availability", *stage.sensors}

        await until(settled)
        with broker.listen(f"{root}availability") as heard:
            await hear(heard, f"{root}availability", "online")
    return broker.retained("#")


async def test_two_installations_share_no_topic_or_id_and_each_keeps_its_own(broker, heard, tmp_path):
    for folder in ("a", "b", "a"):
        (tmp_path / folder).mkdir(exist_ok=True)
        count = len(configs(heard))
        async with Stage(tmp_path / folder).linked(broker.port, node=None):
            await until(lambda count=count: len(configs(heard)) > count)
    first, second, again = configs(heard)
    assert first == again
    for key in ("unique_id", "state_topic"):
        names = [{entity.get(key) for entity in each["components"].values()} - {None} for each in (first, second)]
        assert names[0] and names[0].isdisjoint(names[1])


async def test_a_sensor_removed_by_a_reload_leaves_nothing(broker, heard, tmp_path, quick_ticks):
    stage = Stage(tmp_path, ["fridge", "cellar"])
    async with stage.linked(broker.port):
        stage.phase("stable", "cellar")
        await hear(heard, f"{NODE}/cellar/phase")
        stage.remove("cellar")
        await until(lambda: "cellar" not in str(broker.retained("#")))
        await hear(heard, f"{FRIDGE}/state")
    assert "cellar" not in str(MqttState(tmp_path).retained)


async def test_ghosts_of_an_earlier_configuration_are_removed(broker, tmp_path, quick_ticks):
    before = await retained_after_a_run(broker, Stage(tmp_path, ["fridge", "cellar"]))
    after = await retained_after_a_run(broker, Stage(tmp_path), node="pantry")
    assert "cellar" not in str(after) and "kitchen" not in str(after)
    (topic,) = (topic for topic in after if topic.endswith("/config"))
    assert after[topic]["device"] == before[topic]["device"]
    silent = await retained_after_a_run(broker, Stage(tmp_path), node="hall", discovery=False)
    assert all(topic.startswith("enosed/hall/") for topic in silent)


async def test_an_entity_that_goes_is_first_named_by_its_platform_alone(broker, heard, stage):
    async with stage.linked(broker.port):
        await hear(heard, f"{NODE}/availability", "online")
    stage.sensors["fridge"] = stage.status("fridge").model_copy(update={"layout": Layout(("gas_0",))})
    async with stage.linked(broker.port, commands=False):
        await until(lambda: len(configs(heard)) == 3)
    _, removal, last = (config["components"] for config in configs(heard))
    assert removal["raw_gas_1"] == removal["humidity"] == {"platform": "sensor"}
    assert removal["record"] == {"platform": "button"}
    assert "humidity" not in last and "command_topic" not in str(last)
    assert last["raw_gas_0"]["enabled_by_default"] is False


async def test_no_users_text_reaches_a_topic_or_a_template(broker, heard, stage):
    awkward = "{{ 7*7 }}/+'#緑茶"
    async with stage.linked(broker.port):
        stage.change(layout=Layout((awkward,)), models=(awkward,), taught={awkward: 1})
        stage.phase("stable")
        stage.verdict(awkward)
        await hear(heard, f"{FRIDGE}/state", label=awkward)
    code = [each.topic for each in heard.messages]
    for entity in configs(heard)[-1]["components"].values():
        code += [text for key, text in entity.items() if key.endswith(("_template", "_topic", "_id"))]
    assert not [text for text in code if "7*7" in text]


@pytest.mark.parametrize(
    ("fields", "shown", "alert"),
    [
        ({}, [None, "milk", None], "recognised"),
        ({"answer": LabelPath(), "unknown": True}, [None, "not recognised", None], "unknown"),
        (
            {"answer": LabelPath("dairy"), "guess": LabelPath("dairy", "milk", "sour"), "ambiguous": True},
            ["dairy", "unclear", "unclear"],
            "ambiguous",
        ),
        ({"answer": LabelPath(None, "milk", "None")}, [None, "milk", '"None"'], "recognised"),
    ],
)
async def test_the_state_has_a_word_for_each_taught_stage_until_the_smell_goes(
    broker, heard, stage, fields, shown, alert
):
    async with stage.linked(broker.port):
        stage.phase("stable")
        stage.verdict("milk", **fields)
        state = await hear(heard, f"{FRIDGE}/state", confidence=90)
        assert state["best_guess"].startswith("milk")
        await hear(heard, f"{FRIDGE}/smell", event_type=alert)
        stage.phase("recovering")
        lapsed = await hear(heard, f"{FRIDGE}/state", phase="recovering")
    assert [state[name] for name in LabelPath._fields] == shown and state["details"]["votes"] == {"qda": "milk"}
    assert lapsed.keys() == state.keys() and lapsed["details"].keys() == state["details"].keys()
    assert not any(lapsed[key] for key in (*LabelPath._fields, "best_guess", "confidence", "ambiguous", "unknown"))


async def test_a_steady_nose_repeats_itself_and_changes_nothing(broker, heard, stage, quick_ticks):
    async with stage.linked(broker.port):
        stage.phase("stable")
        stage.verdict("milk")
        await hear(heard, f"{FRIDGE}/state", label="milk")
        heard.messages.clear()
        wobble = 1
        while len(heard.payloads(f"{FRIDGE}/state")) < 5:
            wobble = -wobble
            stage.read(5e4 + 300 * wobble, 6e4, 4.0 + 0.2 * wobble, 80.0 + wobble)
            await asyncio.sleep(0.01)
        steady = list(heard.messages)
        assert len({json.dumps(each) for each in steady}) == len({each.topic for each in steady})
        stage.read(5e4, float("nan"), 9.04, 80.0)
        await hear(heard, f"{FRIDGE}/values", gas_0=5e4, gas_1=None, temperature=9.0)


@pytest.mark.parametrize("prefix", ["homeassistant", "ha"])
async def test_home_assistants_birth_brings_discovery_and_state_but_no_event(broker, heard, stage, quick_ticks, prefix):
    async with stage.linked(broker.port, discovery_prefix=prefix):
        stage.phase("stable")
        stage.verdict("milk")
        await hear(heard, f"{FRIDGE}/state", label="milk")
        heard.messages.clear()
        heard.publish("homeassistant/status", "online")
        await hear(heard, f"{NODE}/availability", "online")
        leaves = {each.topic.rpartition("/")[2] for each in heard.messages}
    assert {"config", "state"} <= leaves and leaves.isdisjoint({"verdict", "phase", "smell"})


def test_the_first_format_opens_and_a_newer_one_is_refused(tmp_path):
    file = Path(shutil.copy(FIXTURE, tmp_path / "mqtt.json"))
    ledger = MqttState(tmp_path)
    assert ledger.id == "0123456789ab" and ledger.forms["fridge"].label == "milk"
    assert "enosed/kitchen/availability" in ledger.retained
    file.write_text('{"format": 2}')
    with pytest.raises(BadFile, match="Update enosed"):
        MqttState(tmp_path)


@pytest.mark.parametrize("damage", ["", '{"format": 1, "id": "a/#"}'])
async def test_a_damaged_file_does_not_change_who_it_is(tmp_path, damage):
    file = Path(shutil.copy(FIXTURE, tmp_path / "mqtt.json"))
    await MqttState(tmp_path).save()
    file.write_text(damage)
    await (recovered := MqttState(tmp_path)).save()
    assert recovered.id == json.loads(file.read_text())["id"] == "0123456789ab"


async def test_a_state_folder_that_cannot_be_written_does_not_stop_publishing(broker, heard, tmp_path, logged):
    stage = Stage(tmp_path / "missing")
    async with stage.linked(broker.port):
        stage.phase("stable")
        await hear(heard, f"{FRIDGE}/phase")
    assert [line["event"] for line in logged].count("cannot save") == 1
