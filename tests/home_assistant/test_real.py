"""A day in a kitchen, seen only through a real Home Assistant's API. The sensor is simulated."""

import pytest

from enose_drivers.sim.fridge import Fridge
from support.broker import until
from support.kitchen import CARD, nose

pytestmark = [pytest.mark.home_assistant, pytest.mark.timeout(900)]

LABEL, FRESHNESS, MODEL = nose("sensor", "label"), nose("sensor", "freshness"), nose("select", "model")
RESULT = nose("sensor", "last_result")
COFFEE, VANILLA, GRAPE = "../a/b {{ 7*7 }}", "緑茶", 'it\'s "#1" + 50%'
CELLAR = '[sensors.cellar]\ndriver = "mqtt"\ntopic = "cellar/readings"\ntimeout_seconds = 2\n'


def test_a_day_in_a_kitchen(kitchen):
    # One story, because each part needs what was taught in the parts before it.
    for part in (appear, teach, recognise, stay_quiet, swap_models, restart_everything, come_and_go, die):
        part(kitchen, kitchen.ha)
        assert kitchen.ha.complaints() == [], part.__name__
    assert "Traceback" not in kitchen.log.read_text()


def test_a_new_owner_teaches_a_slow_bme688_and_is_warned_of_a_rot(kitchen):
    def warned():
        return ha.entity("automation.the_fridge_smells_off")["attributes"]["last_triggered"]

    ha, foods = kitchen.ha, ("coffee", "banana", "steak")
    kitchen.air = Fridge(1, cold=False, lags=(600, 300))
    kitchen.let_pass(300)
    ha.wait(nose("sensor", "recordings"), "0")
    for food in foods:
        kitchen.record(food, label=food)
    kitchen.train()
    for food in foods:
        kitchen.purge(2400)
        kitchen.present(food, 900)
        ha.wait(LABEL, food)
    strength, rising = nose("sensor", "odour_strength"), nose("binary_sensor", "odour_rising")
    ha.wait(strength, lambda state: float(state) > 0.7)
    assert ha.entity(strength)["attributes"]["state_class"] == "measurement" and not warned()
    kitchen.air.empty(kitchen.now)
    kitchen.air.put("chicken", kitchen.now, ageing=15)
    kitchen.let_pass(14 * 3600, every=10)
    ha.wait(rising, "on")
    until(warned, "the automation")
    kitchen.press("reset_odour")
    ha.wait(rising, "off")
    assert ha.complaints() == [] and "Traceback" not in kitchen.log.read_text()


def appear(kitchen, ha):
    ha.wait(nose("sensor", "health"), "waiting for a reading")
    assert ha.state(LABEL) == "unavailable"
    kitchen.let_pass(60)
    ha.wait(nose("sensor", "temperature"), "4.2")
    ha.wait(LABEL, "unknown")
    for row in CARD["entities"]:
        if isinstance(row, str):
            ha.wait(row, lambda state: state not in (None, "unavailable"))
    assert not ha.states("raw_")
    kitchen.press("reset_baseline")
    ha.wait(RESULT, lambda state: "clean" in state)
    kitchen.let_pass(30)
    ha.wait(nose("sensor", "phase"), "baseline")


def teach(kitchen, ha):
    ha.call("set_value", nose("text", "teach_label"), value="Unavailable")
    ha.wait(RESULT, lambda state: "reserves" in state)
    assert ha.entity(nose("event", "notice"))["attributes"]["event_type"] == "failed"
    for _ in range(3):
        kitchen.record("coffee", label=COFFEE, freshness="spoiled")
        kitchen.record("vanilla", label=VANILLA, freshness="fresh")
    assert ha.entity(nose("sensor", "recordings"))["attributes"]["labels"] == {COFFEE: 3, VANILLA: 3}
    kitchen.train()
    assert ha.state(nose("sensor", "held_out_score")) != "no model yet"


def recognise(kitchen, ha):
    kitchen.present("vanilla")
    ha.wait(LABEL, VANILLA)
    ha.wait(FRESHNESS, "fresh")
    ha.wait(nose("sensor", "best_guess"), f"{VANILLA} (fresh)")
    assert ha.entity(LABEL)["attributes"]["probabilities"][VANILLA] > 0.5
    assert VANILLA in ha.entity(LABEL)["attributes"]["votes"].values()
    assert ha.entity(nose("event", "verdict"))["attributes"]["label"] == VANILLA
    kitchen.purge()
    ha.wait(LABEL, lambda state: state in ("unknown", "air"))
    kitchen.present("coffee")
    ha.wait(LABEL, COFFEE)


def stay_quiet(kitchen, ha):
    """The recorder writes a row whenever `last_updated` moves."""

    def stamps():
        return {name: entity["last_updated"] for name, entity in ha.states("fridge_nose").items()}

    def announce_again():
        topic = "enosed/kitchen/availability"
        count = len(kitchen.node.payloads(topic))
        kitchen.node.publish("homeassistant/status", "online")
        until(lambda: len(kitchen.node.payloads(topic)) > count, "the announcement")

    kitchen.let_pass(300)
    announce_again()
    before = stamps()
    kitchen.let_pass(600)
    announce_again()
    announce_again()
    assert stamps() == before


def swap_models(kitchen, ha):
    first = ha.state(MODEL)
    kitchen.purge()
    for _ in range(3):
        kitchen.record("grape", label=GRAPE, freshness="")
    second = kitchen.train()
    kitchen.present("grape")
    ha.wait(LABEL, GRAPE)
    kitchen.press("roll_back_model")
    ha.wait(MODEL, first)
    kitchen.let_pass(5)
    ha.wait(LABEL, lambda state: state != GRAPE)
    ha.call("select_option", MODEL, option=second)
    ha.wait(MODEL, second)
    kitchen.let_pass(5)
    ha.wait(LABEL, GRAPE)
    kitchen.press("correct_last_verdict")
    ha.wait(nose("sensor", "recordings"), "10")
    kitchen.press("stop")
    ha.wait(nose("sensor", "activity"), "idle")
    kitchen.press("forget_last_recording")
    ha.wait(nose("sensor", "recordings"), "9")
    ha.call("select_option", MODEL, option=second)
    ha.wait(MODEL, second)


def restart_everything(kitchen, ha):
    # While Home Assistant is down, the model that knows its last label goes.
    first = ha.entity(MODEL)["attributes"]["options"][0]
    ha.stop()
    kitchen.node.publish("enosed/kitchen/fridge/command/activate", {"model": first})
    kitchen.node.wait("enosed/kitchen/fridge/status", model=first)
    kitchen.purge()
    kitchen.present("vanilla")
    with kitchen.birth():
        ha.start()
    ha.wait(LABEL, VANILLA)
    ha.wait(MODEL, first)

    kitchen.broker.stop()
    ha.wait(LABEL, "unavailable")
    with kitchen.birth():
        kitchen.broker.start()
    ha.wait(LABEL, VANILLA)

    kitchen.stop_daemon()
    ha.wait(LABEL, "unavailable")
    kitchen.start_daemon()
    ha.wait(nose("text", "teach_label"), GRAPE)
    assert ha.state(LABEL) == "unavailable"
    kitchen.let_pass(60)
    ha.wait(LABEL, VANILLA)


def come_and_go(kitchen, ha):
    def cellar_reads():
        kitchen.node.publish("cellar/readings", {"mq 3 {{ x }}": 7, "humidity": 50})
        return ha.state("sensor.cellar_nose_humidity") in ("50", "50.0")

    kitchen.reload(sensors=CELLAR)
    until(cellar_reads, "the cellar's humidity")
    device = ha.render("{{ device_id('sensor.cellar_nose_label') }}")
    ha.wait("sensor.cellar_nose_label", "unavailable")
    ha.wait("binary_sensor.cellar_nose_problem", "on")
    assert "cellar/readings" in ha.state("sensor.cellar_nose_health")
    assert ha.state(LABEL) == VANILLA

    kitchen.reload()
    until(lambda: ha.render(f"{{{{ device_attr('{device}', 'name') }}}}") == "None", "the device to go")
    until(lambda: "cellar" not in str(kitchen.broker.retained("#")), "its topics to go")
    assert not ha.states("cellar")

    kitchen.reload(mqtt="commands = false")
    ha.wait(nose("button", "record"), None)
    ha.wait(nose("sensor", "health"), "waiting for a reading")
    kitchen.let_pass(60)
    ha.wait(LABEL, VANILLA)


def die(kitchen, ha):
    kitchen.stop_daemon()
    until(lambda: {each["state"] for each in ha.states("fridge_nose").values()} == {"unavailable"}, "all to go")
    ha.stop()
    with kitchen.birth():
        ha.start()
    ha.wait(nose("sensor", "health"), "unavailable")
    assert ha.state(LABEL) == "unavailable"
