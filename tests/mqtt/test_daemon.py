"""The installed daemon with a broker."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from enose_drivers.reading import Layout
from enose_drivers.sim.scents import Bench
from enosed.datasets import Addition, add_recordings
from support.broker import until
from support.command import enosed
from support.daemon import running, sniff, teach, write_config

TAPE = "enosed/kitchen/tape"


def configure(folder, broker, speed):
    bench = Bench(7)
    for turn, scent in enumerate(["coffee", "vanilla"] * 3):
        bench.present(scent, 60 + 300 * turn, 160 + 300 * turn)
    config = write_config(folder, bench.record(1800), speed)
    config.write_text(f'{config.read_text()}[mqtt]\nport = {broker.port}\nnode = "kitchen"\n')
    return config


def test_a_replay_at_full_speed_publishes_exactly_what_enosed_replay_prints(either_broker, tmp_path):
    config, model = configure(tmp_path, either_broker, speed=1e9), tmp_path / "model.enose"
    teach(tmp_path / "dataset", ["coffee", "vanilla"])
    enosed("train", tmp_path / "dataset", "--out", model)
    enosed("models", "activate", "tape", model, "-c", config)
    lines = enosed("replay", tmp_path / "tape.csv", "--model", model, "--json").stdout.splitlines()
    printed = [json.loads(line) | {"source": "tape"} for line in lines]
    with either_broker.listen("enosed/#") as heard, running(config):
        heard.wait(f"{TAPE}/status", health="The source has ended.")
    topics = {f"{TAPE}/{event}" for event in ("phase", "verdict", "air", "odour")}
    assert [each.payload for each in heard.messages if each.topic in topics] == printed
    assert {"coffee", "vanilla"} <= {event.get("label") for event in printed}


def test_commands_share_the_daemons_table_and_a_killed_daemon_leaves_its_will(broker, heard, tmp_path):
    with running(configure(tmp_path, broker, speed=20)) as daemon:
        heard.wait(f"{TAPE}/availability", "online")
        heard.publish(f"{TAPE}/command/activate", {"model": "../../config.toml"})
        heard.wait(f"{TAPE}/notice", kind="failed")
        heard.publish(f"{TAPE}/command/record", {"label": "../x", "seconds": 15})
        heard.wait(f"{TAPE}/notice", kind="recorded")
        until(lambda: daemon.status()["taught"] == {"../x": 1})
        daemon.send_signal(signal.SIGKILL)
        daemon.wait()
        heard.wait("enosed/kitchen/availability", "offline")
    assert [path for path in tmp_path.rglob("*.csv") if "dataset" not in path.parts] == [tmp_path / "tape.csv"]


def test_a_frozen_broker_stops_neither_the_sensing_nor_a_clean_stop(broker, heard, tmp_path):
    with running(configure(tmp_path, broker, speed=20)) as daemon:
        heard.wait(f"{TAPE}/availability", "online")
        broker.freeze()
        count = daemon.status()["readings"]
        until(lambda: daemon.status()["readings"] > count + 10)
    broker.thaw()
    heard.wait("enosed/kitchen/availability", "offline")


def test_a_nodes_readings_reach_read_and_then_the_daemon(broker, heard, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(f'[mqtt]\nport = {broker.port}\nnode = "k"\n[sensors.pantry]\ndriver = "mqtt"\ntopic = "in"\n')
    with ThreadPoolExecutor() as pool:
        read = pool.submit(enosed, "read", "pantry", "-c", config, "--count", 2)
        until(lambda: heard.publish("in", {"mq3": 7, "Temp": "4.5"}) or read.done())
    assert "time,mq3,temperature" in read.result().stdout
    with running(config):
        heard.wait("enosed/k/availability", "online")
        for second in range(30):
            heard.publish("in", {"time": second, "mq3": 7, "Temp": "4.5"})
        heard.wait("enosed/k/pantry/phase", source="pantry")
        heard.wait("enosed/k/pantry/values", mq3=7, temperature=4.5)


def test_one_number_a_topic_and_a_model_that_needs_a_column_that_is_left_out(broker, heard, tmp_path):
    config, model = tmp_path / "config.toml", tmp_path / "model.enose"
    config.write_text(
        f'[mqtt]\nport = {broker.port}\nnode = "k"\n[sensors.pantry]\ndriver = "mqtt"\ntopic = "esp/sensor/+/state"\n'
    )
    takes = [(scent, day, sniff(scent, day)) for scent in ("coffee", "vanilla") for day in range(3)]
    layout = Layout(("mq3", "boot_count"))
    additions = [
        Addition(replace(take, layout=layout, values=take.values[:, :2]), scent, group=str(day))
        for scent, day, take in takes
    ]
    add_recordings(tmp_path / "dataset", additions)
    enosed("train", tmp_path / "dataset", "--out", model)

    def report():
        for name, value in {"mq3": 7, "boot_count": 4, "wifi_signal": -60, "temperature": 4.5}.items():
            heard.publish(f"esp/sensor/{name}/state", str(value))
        return daemon.status("pantry")

    with running(config) as daemon:
        until(lambda: report()["values"] == {"mq3": 7, "temperature": 4.5})
        assert "left out: boot_count (the node's own), wifi_signal" in enosed("doctor", "-c", config).stdout
        enosed("models", "activate", "pantry", model, "-c", config)
        until(lambda: report()["values"] == {"mq3": 7, "boot_count": 4, "temperature": 4.5})
        assert daemon.status("pantry")["model_problem"] is None
