import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from enose_drivers.files import read_recording
from enose_models.model import load_model
from enosed.datasets import load_dataset
from enosed.registry import Registry
from support.command import ENOSED, enosed
from support.daemon import DEADLINE, running, sniff, wait_until, write_config

DATASET = "state/sensors/tape/dataset"


def listed(config):
    rows = map(json.loads, enosed("models", "list", "--json", "-c", config).stdout.splitlines())
    return [(row["model"], row["active"]) for row in rows]


def test_the_registry_works_with_no_daemon(tmp_path, models):
    config = write_config(tmp_path, sniff("coffee"))
    first, second = (load_model(path).id for path in models)
    for path in models:
        enosed("models", "activate", "tape", path, "-c", config)
    assert first in enosed("models", "rollback", "tape", "-c", config).stdout
    assert listed(config) == [(first, True), (second, False)]
    assert "grape" in enosed("models", "show", "tape", second, "-c", config).stdout


def test_a_mismatched_model_is_refused_before_any_reading_and_leaves_no_trace(tmp_path, models):
    config = tmp_path / "config.toml"
    config.write_text('[sensors.fridge]\ndriver = "bme688"\n')
    refusal = enosed("models", "activate", "fridge", models[0], "-c", config, status=2).stderr
    assert str(models[0]) in refusal and "IMS_abs1" in refusal
    assert list((tmp_path / "state/sensors/fridge/models").iterdir()) == []


def test_a_running_daemon_takes_models_and_recordings(tmp_path, models):
    config = write_config(tmp_path, sniff("coffee", seconds=20_000), speed=50)
    (damaged := tmp_path / "damaged.enose").write_bytes(models[0].read_bytes()[:500])
    with running(config) as daemon:
        enosed("models", "activate", "tape", models[0], "-c", config)
        assert daemon.status()["model"]["id"] == load_model(models[0]).id
        assert str(damaged) in enosed("models", "activate", "tape", damaged, "-c", config, status=2).stderr
        wait_until(lambda: (daemon.status()["verdict"] or {}).get("label") == "coffee")
        done = enosed("record", "tape", "coffee", "--seconds", 5, "--group", "jar 1", "-c", config)
        assert done.stdout.startswith("Recorded coffee: 5 s from")
        told = enosed("status", "-c", config).stdout
    assert "tape (replay): stable" in told and "coffee: 1" in told
    assert [entry.group for entry in load_dataset(tmp_path / DATASET).entries] == ["jar 1"]


def test_recording_works_with_no_daemon(tmp_path):
    config = write_config(tmp_path, tape := sniff("coffee"))
    enosed("record", "tape", "coffee", "--seconds", 60, "--freshness", "old", "-c", config)
    [entry] = load_dataset(tmp_path / DATASET).entries
    assert entry.freshness == "old" and (read_recording(entry.path).values == tape.values[:61]).all()
    assert "No daemon is running" in enosed("status", "-c", config, status=1).stderr


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interrupted_recording_is_not_lost(tmp_path, ending, status):
    config = write_config(tmp_path, sniff("coffee", seconds=1000), speed=5)
    with subprocess.Popen([ENOSED, "record", "tape", "coffee", "--seconds", "900", "-c", config]) as recorder:
        wait_until(lambda: list(tmp_path.glob("state/sensors/tape/unfinished/*.json")))
        recorder.send_signal(ending)
        assert recorder.wait(DEADLINE) == status
    enosed("baseline", "reset", "tape", "-c", config)
    [entry] = load_dataset(tmp_path / DATASET).entries
    assert entry.label == "coffee" and len(read_recording(entry.path)) >= 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "stop"])
def test_the_daemons_recording_can_be_ended_early_and_forgotten(tmp_path, ending):
    config = write_config(tmp_path, sniff("coffee", seconds=5000), speed=20)
    with running(config) as daemon:
        with subprocess.Popen([ENOSED, "record", "tape", "tea", "--seconds", "4000", "-c", config]) as recorder:
            wait_until(lambda: (daemon.status()["recording"] or {}).get("step") == "Recording tea")
            if ending == "stop":
                assert "Recorded tea" in enosed("stop", "tape", "-c", config).stdout
            else:
                recorder.send_signal(ending)
            assert recorder.wait(DEADLINE) == 0
        assert daemon.status()["taught"] == {"tea": 1}
        enosed("forget", "tape", "-c", config)
        assert daemon.status()["taught"] == {}


def test_a_cold_sensor_is_waited_for_and_the_user_is_told_why(tmp_path):
    config = write_config(tmp_path, replace(sniff("coffee"), warmup=70.0))
    done = enosed("record", "tape", "coffee", "--seconds", 5, "-c", config)
    assert done.stderr.count("warmup_seconds") == 1 and "2 min left" in done.stderr
    [entry] = load_dataset(tmp_path / DATASET).entries
    assert read_recording(entry.path).times[0] == 70


def test_refresh_adds_files_and_activates_a_model_that_is_no_worse(tmp_path, models):
    config = write_config(tmp_path, sniff("coffee"))
    shutil.copytree(models[0].with_suffix(""), tmp_path / DATASET)
    registry = Registry(tmp_path / "state/sensors/tape/models")
    registry.activate(old := registry.store(models[0]).id)
    assert "active" in enosed("refresh", "tape", tmp_path / "tape.csv", "--label", "coffee", "-c", config).stdout
    assert len(load_dataset(tmp_path / DATASET).entries) == 7
    assert registry.previous() == old


def test_a_model_from_another_chip_is_the_start_for_this_one(tmp_path, models):
    config, theirs = write_config(tmp_path, sniff("coffee")), models[0].with_suffix("")
    enosed("models", "activate", "tape", models[0], "-c", config)
    alone = enosed("refresh", "tape", tmp_path / "tape.csv", "--label", "coffee", "-c", config)
    assert "unchanged" in alone.stdout and "refresh --from" in alone.stdout
    assert "is trained and active" in enosed("refresh", "tape", "--from", theirs, "-c", config).stdout
    assert (
        load_model(next(iter(models))).labels == Registry(tmp_path / "state/sensors/tape/models").load_active().labels
    )
    assert "not a dataset" in enosed("refresh", "tape", "--from", "nowhere", "-c", config, status=2).stderr


def test_a_wrong_sensor_is_named_with_the_nearest(tmp_path):
    config = write_config(tmp_path, sniff("air"))
    assert "Did you mean 'tape'?" in enosed("record", "tap", "milk", "-c", config, status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, as sudo gives")
def test_sudo_leaves_the_state_to_its_owner(models):
    service = 54321
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        folder.chmod(0o755)
        (state := folder / "state").mkdir(0o750)
        os.chown(state, service, service)
        config = write_config(folder, sniff("coffee"))
        enosed("models", "activate", "tape", models[0], "-c", config)
        enosed("record", "tape", "coffee", "--seconds", 5, "-c", config)
        assert len(list(state.rglob("*.enose"))) == len(load_dataset(folder / DATASET).entries) == 1
        assert {(path.stat().st_uid, path.stat().st_gid) for path in state.rglob("*")} == {(service, service)}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, as sudo gives")
def test_root_is_given_up_for_good_where_the_owner_can_run_enosed(tmp_path):
    os.chown(tmp_path, 54321, 54320)
    code = f"""
import os, pathlib, enosed.daemon.privileges as owner
owner.INSTALLATION = ["/"]
owner.become_owner(pathlib.Path({str(tmp_path / "new")!r}))
print(*os.getresuid(), *os.getresgid())
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"54321"] * 3 + [b"54320"] * 3
