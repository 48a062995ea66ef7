"""A hobbyist's set-up: Home Assistant, a broker, the daemon, and a simulated node that publishes its readings."""

import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from enose_drivers.sim.scents import Bench
from enosed.daemon.client import DaemonClient
from support.broker import until
from support.command import ENOSED
from support.home_assistant import HomeAssistant

PAGE = Path(__file__).parents[2] / "docs" / "home-assistant.md"
CARD, AUTOMATION = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL))


def nose(platform, name):
    return f"{platform}.fridge_nose_{name}"


class Kitchen:
    def __init__(self, folder, broker, integrations=()):
        self.broker = broker
        self.ha = HomeAssistant(folder / "ha", broker.port, yaml.dump({"automation": [AUTOMATION]}), integrations)
        self.config, self.log = folder / "config.toml", folder / "enosed.log"
        self.daemon = None
        self.air, self.now = Bench(1), 0
        self._exit = ExitStack()

    def __enter__(self):
        with ExitStack() as stack:
            self.node = stack.enter_context(self.broker.listen("enosed/#", "homeassistant/status"))
            stack.enter_context(self.ha)
            self.configure()
            self.start_daemon()
            stack.callback(self.stop_daemon)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def configure(self, mqtt="", sensors=""):
        self.config.write_text(
            f'[mqtt]\nport = {self.broker.port}\nnode = "kitchen"\n{mqtt}\n'
            f'[sensors.fridge]\ndriver = "mqtt"\ntopic = "fridge/readings"\ntimeout_seconds = 3600\n{sensors}'
        )

    def reload(self, **parts):
        self.configure(**parts)
        self.daemon.send_signal(signal.SIGHUP)

    def start_daemon(self):
        with self.log.open("a") as log:
            self.daemon = subprocess.Popen([ENOSED, "run", "-c", self.config], stderr=log)
        self.node.wait("enosed/kitchen/availability", "online")

    def stop_daemon(self):
        """With no goodbye, as in a power cut."""
        self.daemon.kill()
        self.daemon.wait()

    @contextmanager
    def birth(self):
        """Wait, after the block, until Home Assistant says that it has connected."""
        births = self.node.payloads("homeassistant/status").count("online")
        yield
        until(lambda: self.node.payloads("homeassistant/status").count("online") > births, "Home Assistant's birth")

    def let_pass(self, seconds, every=1):
        """The node publishes that many seconds of readings at once, and the daemon takes them."""
        count, readings = self._status().readings, list(self.air.record(seconds, self.now))[::every] if seconds else []
        for reading in readings:
            values = dict(zip(reading.layout.columns, reading.values.tolist(), strict=True))
            self.node.publish("fridge/readings", {"time": reading.time, **values, "temperature": 4.2, "humidity": 71})
        self.now += seconds
        until(lambda: self._status().readings == count + len(readings), "the readings to arrive")

    def _status(self):
        return DaemonClient(self.config.with_name("state")).status().sensors["fridge"]

    def present(self, scent, seconds=60):
        if isinstance(self.air, Bench):
            self.air.present(scent, self.now)
        else:
            self.air.put(scent, self.now, ageing=0, strength=3)
        self.let_pass(seconds)

    def purge(self, seconds=200):
        (self.air.purge if isinstance(self.air, Bench) else self.air.empty)(self.now)
        self.let_pass(seconds)

    def press(self, button):
        self.ha.wait(nose("button", button), lambda state: state not in (None, "unavailable"))
        self.ha.call("press", nose("button", button))

    def type(self, **words):
        for field, word in words.items():
            self.ha.call("set_value", nose("text", f"teach_{field}"), value=word)
            self.ha.wait(nose("text", f"teach_{field}"), word)

    def record(self, scent, **words):
        """Press Record, and do as Activity says."""
        count, activity = int(self.ha.state(nose("sensor", "recordings"))), nose("sensor", "activity")
        self.type(**words)
        self.press("record")
        self.ha.wait(activity, lambda state: state != "idle")
        for word, act in (("Put", lambda: self.present(scent, 0)), ("Take", lambda: self.purge(0)), ("Saving", None)):
            while (progress := self._status().recording) and not progress.step.startswith(word):
                self.let_pass(22)
            if act:
                self.ha.wait(activity, lambda state, word=word: state.startswith(word))
                act()
        self.ha.wait(nose("sensor", "recordings"), str(count + 1))
        self.ha.wait(activity, "idle")
        self.purge()

    def train(self):
        """Return the id of the model that then serves."""
        before = self.ha.state(nose("select", "model"))
        self.press("train")
        self.ha.wait(nose("sensor", "progress"), str.isdigit)
        return until(
            lambda: (state := self.ha.state(nose("select", "model"))) not in (before, "unknown") and state,
            lambda: f"a new model; the last result is {self.ha.state(nose('sensor', 'last_result'))}",
            patience=300,
        )
