"""A column means the same in a file, on a serial line and in an MQTT message."""

import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from enose_drivers.driver import Context
from enose_drivers.errors import BadFile
from enose_drivers.serial_lines import SerialLinesSettings
from support.columns import by_file, by_mqtt, by_name, by_serial, by_topics, line_decoder, message_decoder


def every_way(path, rows, **choices):
    """The readings of these rows, once all the ways in agree on them."""
    table = "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *(row.values() for row in rows)])
    objects = "".join(json.dumps(row) + "\n" for row in rows)
    pairs = "".join(", ".join(f"{name}:{value}" for name, value in row.items()) + "\n" for row in rows)
    single = [(60 * at, name, value) for at, row in enumerate(rows) for name, value in row.items()]
    ways = {
        "table file": by_file(path, table, time_unit="s", **choices),
        "JSON file": by_file(path, objects, time_unit="s", **choices),
        "pairs file": by_file(path, pairs, time_unit="s", **choices),
        "table line": by_serial(table, **choices),
        "JSON line": by_serial(objects, **choices),
        "pairs line": by_serial(pairs, **choices),
        "line a value": by_serial("".join(f"{name}: {value}\n" for _, name, value in single), **choices),
        "message": by_mqtt(rows, **choices),
        "topics": by_topics(single, **choices),
    }
    assert ways == dict.fromkeys(ways, ways["table file"])
    return ways["table file"]


GAS = ("mq2", "MQ135", "TGS2600", "voc", "gas_resistance", "Alcohol", "no2_ppb", "S4")
NO_GAS = (
    *("uptime_s", "millis", "boot_count", "seq", "iaq_accuracy", "battery_voltage", "vbat", "wifi_rssi", "linkquality"),
    *("cpu_temp", "device_temperature", "free_heap", "SeaPressure", "dew_point", "Minutes_since_start", "fw_version"),
)
WEATHER = {
    "temperature": {"temp_c": 20.0, "Temperature": 20.0, "tempF": 68.0, "bme_temp": 20.0, "temp_kelvin": 293.15},
    "humidity": {"hum": 40.0, "humidity_pct": 40.0, "RH": 40.0},
    "pressure": {"pressure": 100000.0, "press_hpa": 1000.0, "pres_kPa": 100.0, "pressure_bar": 1.0},
}


@settings(max_examples=150)
@given(
    gas=st.lists(st.sampled_from(GAS), min_size=1, max_size=4, unique=True),
    others=st.lists(st.sampled_from(NO_GAS), max_size=4, unique=True),
    weather=st.fixed_dictionaries({}, optional={kind: st.sampled_from([*each]) for kind, each in WEATHER.items()}),
    random=st.randoms(use_true_random=False),
)
def test_the_same_names_and_values_give_the_same_reading(tmp_path_factory, gas, others, weather, random):
    levels = [{name: random.randrange(1000, 90000) + 0.25 for name in gas} for _ in range(5)]
    rest = {name: WEATHER[kind][name] for kind, name in weather.items()}
    order = [*gas, *others, *rest]
    random.shuffle(order)
    assume(order != ["Alcohol"])  # on a serial line, a capitalised word by itself is a greeting such as "Ready"
    rows = [dict.fromkeys(others, 30 + at) | rest | own for at, own in enumerate(levels)]
    air = {kind: {"temperature": 20, "humidity": 40, "pressure": 1000}[kind] for kind in weather}
    path = tmp_path_factory.getbasetemp() / "every-way.txt"
    assert every_way(path, [{name: row[name] for name in order} for row in rows]) == [own | air for own in levels]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"mq2_raw": 300, "mq2_voltage": 1.5, "mq2_lpg_ppm": 20, "mq7_ppm": 4}, {"mq2_raw": 300, "mq7_ppm": 4}),
        ({"gas_resistance": 9e4, "iaq": 50, "co2_equivalent": 500}, {"gas_resistance": 9e4}),
        ({"iaq": 50, "tvoc": 7}, {"iaq": 50, "tvoc": 7}),
        ({"voltage": 1.5}, {"voltage": 1.5}),
        ({"voc": 140, "voltage": 3010, "battery": 88, "power_outage_count": 3}, {"voc": 140}),
        ({"mq3_count": 512, "packet_count": 7}, {"mq3_count": 512}),
        ({"delta_temp": 0.1, "bme_temp": 19.5, "bme_gas": 8e4}, {"temperature": 19.5, "bme_gas": 8e4}),
        ({"dht_temp": 4, "bme_temp": 7, "bme_gas": 8e4}, {"temperature": 7, "bme_gas": 8e4}),
        ({"esp32_temperature": 7, "esp32_gas": 8e4}, {"temperature": 7, "esp32_gas": 8e4}),
        ({"esp32_temperature": 57, "mq2": 3}, {"mq2": 3}),
        ({"Gas": "74.5 kOhm", "temp": "68 °F"}, {"Gas": 74500, "temperature": 20}),
        ({"mq2": 3, "Temperature": 68, "TempUnit": "F"}, {"mq2": 3, "temperature": 20}),
        ({"mq2": 3, "PressureUnit": "inHg", "Pressure": 30}, {"mq2": 3, "pressure": 1015.9167}),
        ({"mq2": 3, "mq3": "nan", "note": "tea"}, {"mq2": 3}),
        ({"mq2": 3, "gas_resistance": 0}, {"mq2": 3, "gas_resistance": None}),
    ],
)
def test_what_is_taken_for_what(tmp_path, row, expected):
    assert every_way(tmp_path / "a.txt", [row] * 4) == [expected] * 4


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"roles": {"T9": "temperature:F", "VBAT": "gas"}}, {"a": 1, "c": 2, "temperature": 20, "vbat": 3}),
        ({"roles": {"a": "gas:mq2", "c": "ignore", "temp": "ignore"}}, {"mq2": 1, "T9": 68}),
        ({"channels": ("c", "temp")}, {"c": 2, "temperature": 50}),
        ({"ignore": ("a", "T9")}, {"c": 2, "temperature": 50}),
    ],
)
def test_the_owner_overrules_it_in_one_way(tmp_path, choices, expected):
    rows = [{"a": 1, "c": 2, "T9": 68, "temp": 50, "vbat": 3}] * 4
    assert every_way(tmp_path / "a.txt", rows, **choices) == [expected] * 4


@pytest.mark.parametrize("role", ["temprature", "temperature:R", "time:years"])
def test_a_role_or_a_unit_that_there_is_not(role):
    with pytest.raises(ValidationError, match="is no"):
        SerialLinesSettings(port="unused", roles={"a": role})


def test_a_misspelt_name_is_refused_in_a_file_and_warned_of_live(tmp_path):
    with pytest.raises(BadFile, match="has no column 'mq3'"):
        by_file(tmp_path / "a.csv", "mq2,mq4\n1,2\n", ignore=("mq3",))
    decoder, driver = message_decoder(ignore=["mq3"])
    decoder.decode("node", b'{"mq2": 1, "rssi": -60, "temp_f": 68}', 0)
    assert driver.warnings["columns"].endswith("mq3")
    assert driver.notes["columns"] == "gas: mq2; left out: rssi; temperature: temp_f (in °F)"


def test_two_temperatures_that_disagree_are_asked_about(tmp_path):
    text = "mq2,fridge_temp,kitchen_temp\n300,4,{}\n"
    assert by_file(tmp_path / "a.csv", text.format(5)) == [{"mq2": 300, "temperature": 4}]
    with pytest.raises(BadFile, match=r"'fridge_temp' or 'kitchen_temp'.*--role"):
        by_file(tmp_path / "a.csv", text.format(21))
    told = by_file(tmp_path / "a.csv", text.format(21), roles={"kitchen_temp": "temperature"})
    assert told == [{"mq2": 300, "temperature": 21}]


def test_a_model_gets_the_columns_that_it_needs(tmp_path):
    needed, row = frozenset({"mq4", "temp_c", "boot_count"}), {"mq4": 412, "temp_c": 21, "boot_count": 4, "vcc": 3}
    expected = [{name: row[name] for name in needed}]
    assert by_mqtt([row], context=Context(needed=needed)) == expected
    text = "mq4,temp_c,boot_count,vcc\n412,21,4,3\n"
    assert by_serial(text, context=Context(needed=needed)) == by_file(tmp_path / "a", text, needed=needed) == expected
    steps = {f"R{number}": 1000 + number for number in range(1, 11)}
    assert by_mqtt([steps])[0]["gas_0"] == 1001
    assert by_mqtt([steps], context=Context(needed=frozenset(steps))) == [steps]


def test_a_channel_that_has_had_a_value_stays_one_after_a_restart():
    context = Context()
    assert by_mqtt([{"a": 1, "b": None}, *[{"a": 1, "b": 2}] * 3], context=context)[::3] == [{"a": 1}, {"a": 1, "b": 2}]
    assert by_mqtt([{"a": 1, "b": None}], context=context) == [{"a": 1, "b": None}]


def test_tasmota():
    def message(gas):
        chip = {"Temperature": 41, "Humidity": 61.0, "DewPoint": 28, "Pressure": 750.06, "SeaPressure": 760, "Gas": gas}
        units = {"PressureUnit": "mmHg", "TempUnit": "F"}
        return {
            "Time": "2027-01-02T09:00:00",
            "ESP32": {"Temperature": 127.9},
            "BME680": chip,
            "MQ": {"A0": 5},
            **units,
        }

    valid, invalid = by_mqtt([message(84.25), message(0)])
    air = {"temperature": 5, "humidity": 61, "pressure": pytest.approx(1000, abs=0.01), "MQ.A0": 5}
    assert (valid, invalid) == ({"BME680.Gas": 84.25, **air}, {"BME680.Gas": None, **air})


def test_values_of_one_burst_are_one_reading_in_any_order_and_slow_ones_are_held():
    bursts = [[("gas", 10), ("temp", 1), ("hum", 50)], [("temp", 2), ("gas", 20)], [("gas", 30), ("ip", "10.0.0.7")]]
    messages = [(60 * at + n / 100, *each) for at, burst in enumerate(bursts) for n, each in enumerate(burst)]
    messages.insert(3, (30, "wifi_signal", -60))
    readings = by_topics(messages)
    assert [(each["gas"], each["temperature"], each["humidity"]) for each in readings] == [
        (10, 1, 50),
        (20, 2, 50),
        (30, 2, 50),
    ]
    assert {len(each) for each in readings} == {3}


def test_sensors_that_report_seconds_apart_are_one_reading_and_a_dead_one_goes_missing():
    messages = [(60 * at + late, name, at) for at in range(9) for name, late in (("mq2", 0), ("mq3", 4))]
    readings = by_topics([each for each in messages if each[1] == "mq2" or each[2] < 3])
    assert [each["mq2"] for each in readings] == list(range(9))
    assert [each["mq3"] for each in readings] == [0, 1, 2, 2, 2, 2, None, None, None]


@pytest.mark.parametrize(
    "form",
    [
        "{ms}, 25.00, 100000.00, 40.00, {ohm}, b0, {step}",
        '{{"ms": {ms}, "temp": 25, "gas_resistance": {ohm}, "gas_index": {step}, "gas_valid": true}}',
        '{{"bme": {{"Temperature": 25, "Gas Resistance (kOhm)": {kohm}, "Gas Index": {step}}}}}',
    ],
)
def test_a_nodes_heater_steps_become_cycles(form):
    lines = [form.format(ms=1000 * n, ohm=5000 + n, kohm=5 + n / 1000, step=n % 10) for n in range(3, 30)]
    for readings in (by_mqtt(lines), by_serial("\n".join(lines) + "\n")):
        found = [(each["gas_0"], each["gas_9"], each["temperature_4"]) for each in readings]
        assert found == [(5010, 5019, 25), (5020, 5029, 25)]


def test_a_whole_cycle_in_one_message():
    (reading,) = by_mqtt(["\r\n".join(f"{1000 * n}, 25, 100000, 40, {5000 + n}, b0, {n}" for n in range(10))])
    assert reading["gas_9"] == 5009


def test_a_board_that_prints_names_is_read_through_its_boot_text():
    boot = "load:0x3fff0030,len:1344\n" * 4 + "mode:DIO, clock div:1\n"
    decoder, _ = line_decoder()
    text = boot + "Q2:210, MQ3:95\n" + "MQ2:210, MQ3:95\n" * 3 + "MQ2:2\n"
    assert [by_name(row) for row in decoder.feed(text.encode(), 0)] == [{"MQ2": 210, "MQ3": 95}] * 2
    assert len(list(decoder.feed(b"", decoder.gatherer.due))) == 1


@pytest.mark.parametrize("text", ["a;b\n1,5;2\n", "a|b\n1.5|2\n", ".41a b\n1.5 2\n", "a,b,food\n1.5,2,tea\n"])
def test_a_table_that_a_file_can_hold(tmp_path, text):
    assert by_serial(text) == by_file(tmp_path / "a.txt", text) == [{"a": 1.5, "b": 2}]
