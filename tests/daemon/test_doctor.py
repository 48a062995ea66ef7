import json
import os
import shutil
import signal
import socket
from types import SimpleNamespace

import pytest

from enose_drivers.clock import Clock
from enose_drivers.files import read_recording
from enose_drivers.serial_lines import SerialLinesSettings
from enose_drivers.sim.chempro import ChemProSimulator
from enose_drivers.sim.fridge import Fridge
from enosed.config import Config, load_config
from enosed.daemon import client
from enosed.daemon.protocol import socket_address
from enosed.daemon.state import StateFolder
from enosed.doctor import examine, host, sensors
from enosed.registry import Registry
from support.broker import Broker, free_port
from support.command import enosed
from support.daemon import running, sniff, teach, wait_until, write_config


def doctor(config, status):
    findings = map(json.loads, enosed("doctor", "-c", config, "--json", status=status).stdout.splitlines())
    return {(finding["level"], finding["subject"]): finding["text"] for finding in findings}


def test_a_sound_set_up_passes_and_is_left_untouched(tmp_path):
    config = write_config(tmp_path, sniff("air"))
    with Broker() as broker:
        config.write_text(f'{config.read_text()}[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n')
        found = doctor(config, 0)
    assert "14 gas channels" in found["ok", "tape"]
    assert ("ok", "broker") in found
    assert "enosed record" in found["note", "tape model"]
    assert not (tmp_path / "state").exists()


def test_every_problem_is_told_in_one_go_with_its_cure(tmp_path):
    config, nose = tmp_path / "config.toml", tmp_path / "state/sensors/bench"
    config.write_text(
        f'[mqtt]\nhost = "127.0.0.1"\nport = {free_port()}\n'
        '[sensors.bench]\ndriver = "chempro"\nport = "absent"\n'
        '[sensors.array]\ndriver = "serial-lines"\nport = "config.toml"\n'
        '[sensors.fridge]\ndriver = "bme688"\nbus = 999\n'
        '[sensors.kit]\ndriver = "bme688"\nbus = 999\nheater_profile = "absent.bmeconfig"\n'
    )
    teach(nose / "dataset", ["coffee"], days=1)
    (nose / "models").mkdir()
    (nose / "models/index.json").write_text("{")
    found = doctor(config, 1)
    cures = {
        "broker": "Check that it runs",
        "bench": "plug the device in",
        "array": "cannot be used as a serial port",
        "fridge": "raspi-config",
        "kit": "check heater_profile",
        "bench model": "Activate a model",
    }
    assert {subject for level, subject in found if level == "problem"} == set(cures)
    assert all(cure in found["problem", subject] for subject, cure in cures.items())
    assert "coffee" in found["note", "bench dataset"]


def test_a_state_folder_that_is_a_file_and_a_bad_configuration(tmp_path):
    config = write_config(tmp_path, sniff("air"), state_dir="tape.csv")
    assert "is a file" in doctor(config, 1)["problem", "disk"]
    config.write_text("stat_dir = 'x'")
    assert "state_dir" in enosed("doctor", "-c", config, status=2).stderr


def test_read_and_doctor_ask_a_daemon_that_holds_the_sensor(tmp_path):
    tape = sniff("air", seconds=2000)
    config = write_config(tmp_path, tape, speed=10)
    with running(config) as daemon:
        wait_until(lambda: daemon.status()["online"])
        assert "The daemon holds it" in doctor(config, 0)["ok", "tape"]
        done = enosed("read", "tape", "-c", config, "--count", 3)
        assert "Stop the daemon" in enosed("read", "tape", "-c", config, "--dump", status=1).stderr
    (tmp_path / "read.csv").write_text(done.stdout)
    rows = read_recording(tmp_path / "read.csv").values.tolist()
    first = tape.values.tolist().index(rows[0])
    assert first > 0
    assert rows == tape.values[first : first + 3].tolist()


def findings(found, level):
    return " ".join(finding.text for finding in found if finding.level == level)


@pytest.mark.parametrize(
    ("free_mib", "flags", "writable", "level", "told"),
    [
        (10, 0, True, "problem", "Make room"),
        (200, 0, True, "note", "Make room"),
        (900, os.ST_RDONLY, True, "problem", "read-only"),
        (900, 0, False, "problem", "Use sudo"),
    ],
)
def test_a_disk_that_is_full_or_closed(tmp_path, monkeypatch, free_mib, flags, writable, level, told):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_mib << 20))
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=flags))
    monkeypatch.setattr(os, "access", lambda *_: writable)
    assert told in findings(host.check_disk(Config(state_dir=tmp_path / "state")), level)


async def test_no_sensors_and_the_daemons_last_failure(tmp_path):
    StateFolder(tmp_path).keep_error("Traceback:\n  the middle\nValueError: the end")
    found = await examine(Config(state_dir=tmp_path))
    assert "[sensors.fridge]" in findings(found, "problem")
    assert "Traceback: ... ValueError: the end" in findings(found, "note")


async def test_damaged_state_and_a_model_for_another_sensor(tmp_path, models):
    config = load_config(write_config(tmp_path, Fridge(0).record(60)))
    folder = StateFolder(config.state_dir).sensor("tape")
    registry = Registry(folder.models)
    registry.activate(registry.store(models[0]).id)
    folder.state_file.write_text("{")
    folder.dataset.mkdir()
    (folder.dataset / "manifest.csv").write_text("path,label\ngone.csv,milk\n")
    told = findings(await examine(config), "problem")
    assert all(part in told for part in ("stored baseline", "chempro", "gone.csv")), told
    write_config(tmp_path, sniff("air"))
    assert registry.index().active in findings(await examine(config), "ok")


async def test_a_board_that_prints_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sensors, "LONGEST_WAIT", 0.2)
    with ChemProSimulator(tmp_path / "tty", Clock()) as silent:
        config = Config(state_dir=tmp_path, sensors={"array": SerialLinesSettings(port=silent.port)})
        assert "gave no reading" in findings(await examine(config), "problem")


def test_what_only_the_running_daemon_knows(tmp_path):
    config = write_config(tmp_path, sniff("air", seconds=2000), speed=10)
    before = f'{config.read_text()}[sensors.bench]\ndriver = "chempro"\nport = "absent"\n'
    config.write_text(before)
    (index := tmp_path / "state/sensors/tape/models/index.json").parent.mkdir(parents=True)
    index.write_text('{"format": 1, "history": ["lost"]}')
    with running(config) as daemon, Broker() as broker:
        wait_until(lambda: daemon.status("bench")["problem"])
        config.write_text(f'{before}[sensors.new]\ndriver = "replay"\npath = "tape.csv"\n[mqtt]\nport = {broker.port}')
        found = doctor(config, 1)
        cures = {"daemon": "Reload it", "broker": "no [mqtt] table", "bench": "plug", "tape model": "is gone"}
        assert all(cure in found["problem", subject] for subject, cure in cures.items())
        assert "gives readings" in found["ok", "new"]
        daemon.send_signal(signal.SIGHUP)
        wait_until(lambda: (status := daemon.client.status().broker) and status.connected)
        assert "The daemon is connected" in doctor(config, 1)["ok", "broker"]


def test_a_daemon_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", 0.05)
    with socket.socket(socket.AF_UNIX) as deaf, socket_address(tmp_path) as address:
        deaf.bind(address)
        deaf.listen()
        status, found = host.check_daemon(Config(state_dir=tmp_path))
    assert status is None and "Restart it" in findings(found, "problem")
