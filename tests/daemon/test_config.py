import pkgutil
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enosed import config as configuration
from enosed.config import DRIVERS, Config, load_config
from enosed.errors import BadInput
from enosed.mqtt.settings import MqttSettings

ROOT = Path(__file__).parents[2]
TAPE = '[sensors.tape]\ndriver = "replay"\npath = "a.csv"\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


def test_the_example_loads():
    config = load_config(ROOT / "config.toml")
    assert config.state_dir == ROOT / "state"
    assert list(config.sensors) == ["fridge"]


def test_the_example_loads_with_every_comment_switched_on(load):
    config = load(re.sub(r"^# (?=\[|\w+ = )", "", (ROOT / "config.toml").read_text(), flags=re.MULTILINE))
    assert {settings.driver for settings in config.sensors.values()} == set(DRIVERS)
    assert config.mqtt.node == "kitchen"


def test_the_manual_has_every_key():
    manual = "".join(
        (ROOT / "docs" / page).read_text() for page in ("configuration.md", "sensors.md", "mqtt.md", "nodes.md")
    )
    tables = [Config, MqttSettings, *(pkgutil.resolve_name(settings) for settings, _ in DRIVERS.values())]
    keys = {key for table in tables for key in table.model_fields} - {"sensors", "mqtt"}
    assert {key for key in keys if not re.search(f"`{key}`|^{key} = ", manual, re.MULTILINE)} == set()


def test_paths_start_at_the_file_and_links_are_not_followed(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/pi")
    (tmp_path / "by-id").symlink_to("/dev/null")
    config = load(f'state_dir = "~/nose"\n{TAPE}[sensors.b]\ndriver = "chempro"\nport = "by-id"')
    assert config.state_dir == Path("/home/pi/nose")
    assert config.sensors["tape"].path == tmp_path / "a.csv"
    assert config.sensors["b"].port == tmp_path / "by-id"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('statedir = "x"', "statedir: unknown key. Did you mean 'state_dir'?"),
        ('[sensor.a]\ndriver = "replay"', "sensor: unknown key. Did you mean 'sensors'?"),
        ('[MQTT]\nhost = "x"', "MQTT: unknown key. Did you mean 'mqtt'?"),
        ('[mqtt]\nhots = "x"', "mqtt.hots: unknown key. Did you mean 'host'?"),
        ('[mqtt]\nport = "many"', "mqtt.port: Input should be a valid integer"),
        ('[mqtt]\nstate_dir = "x"', "mqtt.state_dir: this key belongs at the top of the file"),
        ("mqtt = true", "mqtt: must be a table"),
        (TAPE + "sped = 2", "sensors.tape.sped: unknown key. Did you mean 'speed'?"),
        (TAPE + "speed = 0", "sensors.tape.speed: Input should be greater than 0"),
        ('[sensors.a]\ndriver = "chempro"', "sensors.a.port: this key is required"),
        ('[sensors.a]\ndriver = "chempro"\nport = 3', "sensors.a.port: must be a path in quotes"),
        ('[sensors.a]\ndriver = "BME680"', "unknown driver 'BME680'. Did you mean 'bme688'?"),
        ('[sensors.a]\ndrivr = "bme688"', "needs the key 'driver' (not 'drivr')"),
        ('[sensors.a]\ndriver = "mqtt"\ntopic = "t"', "Add an [mqtt] table"),
        ('[sensors]\ndriver = "bme688"', "[sensors.fridge]"),
        ('[[sensors]]\ndriver = "bme688"', "[sensors.fridge]"),
        ('[sensors."../x"]\ndriver = "bme688"', "the name goes into topics and paths"),
        ("\nstate_dir = “state”", "(at line 2, column 13). The character there is a LEFT DOUBLE QUOTATION MARK"),
        ('state_dir = ""', "cannot be empty"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * (2 << 20), "over 1 MiB"),
        (TAPE.encode("utf-16"), "Save it again with the encoding UTF-8"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_fault_is_named_with_its_cure(load, text, told):
    with pytest.raises(BadInput, match=f"config.toml: .*{re.escape(told)}"):
        load(text)


def test_all_faults_are_told_at_once_and_no_password(load):
    with pytest.raises(BadInput) as refusal:
        load(f'loglevel = "info"\n[mqtt]\npasword = "hunter2"\n{TAPE}speed = -1')
    assert len(str(refusal.value).splitlines()) == 3
    assert "hunter2" not in str(refusal.value)


def test_a_file_from_notepad_gives_the_same(load):
    assert load(TAPE.replace("\n", "\r\n").encode("utf-8-sig")) == load(TAPE)


def test_the_default_is_the_variable_then_the_first_place_that_exists(tmp_path, monkeypatch):
    places = {name: tmp_path / f"{name}.toml" for name in ("here", "system", "named")}
    monkeypatch.setattr(configuration, "DEFAULT_PATHS", (places["here"], places["system"]))
    monkeypatch.delenv("ENOSED_CONFIG", raising=False)
    with pytest.raises(BadInput, match="-c CONFIG"):
        load_config()
    for name in ("system", "here"):
        places[name].write_text(f'state_dir = "{name}"')
        assert load_config().state_dir.name == name
    places["named"].write_text('state_dir = "named"')
    monkeypatch.setenv("ENOSED_CONFIG", str(places["named"]))
    assert load_config().state_dir.name == "named"


KEYS = ["driver", "port", "path", "columns", "address", "bus", "heater_profile", "duty_cycle", "topic", "host", "x"]
VALUES = ["1", "-1", "nan", "true", '""', '"\\u0000"', "[]", "[[1, 2]]", '["a", 1]', "{a = 1}", "2027-01-01", '"a"']


@given(st.sampled_from(list(DRIVERS)), st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=3))
def test_any_value_gives_a_sensor_or_a_refusal(tmp_path_factory, driver, keys):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    lines = (f"{key} = {value}" for key, value in ({"driver": f'"{driver}"'} | keys).items())
    path.write_text("[mqtt]\n[sensors.a]\n" + "\n".join(lines))
    try:
        assert load_config(path).sensors["a"].driver == driver
    except BadInput as error:
        assert "sensors.a" in str(error)
