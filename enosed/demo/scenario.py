"""What happens in the demo. It stages smells; every phase and verdict on the screen comes from the broker."""

import asyncio
import json
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from pydantic import TypeAdapter
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from enose_drivers.sim.fridge import FRESHNESS
from enosed.bus import DaemonEvent
from enosed.core.events import PhaseChange, Verdict
from enosed.datasets import add_recordings
from enosed.demo import training_data
from enosed.demo.broker import embedded_broker
from enosed.demo.rig import Nose, Rig, open_rig, until
from enosed.mqtt.client import connect
from enosed.mqtt.settings import MqttSettings
from enosed.status import JsonVerdict
from enosed.tasks import cancel

SPEEDS = 200.0, 700.0
CAVEAT = "The sensors and their smells are simulated. That proves the plumbing, and says nothing about accuracy."
_VERDICT: TypeAdapter[Verdict] = TypeAdapter(JsonVerdict)
_PHASE_COLOURS = {"warming": "magenta", "baseline": "green", "stable": "cyan"}


async def run_demo(folder: Path) -> None:
    screen = _Screen()
    screen.heading("enosed demo")
    screen.say(f"The real daemon, drivers, training and MQTT, with time hurried.\n{CAVEAT}")
    async with AsyncExitStack() as stack:
        port = await stack.enter_async_context(embedded_broker())
        mqtt = MqttSettings(host="127.0.0.1", port=port, node="demo", protocol="3.1.1")
        subscriber = await stack.enter_async_context(connect(mqtt, screen.receive))
        await subscriber.subscribe(["enosed/demo/+/phase", "enosed/demo/+/verdict"], qos=1)
        rig = await stack.enter_async_context(open_rig(folder, mqtt, SPEEDS))
        scenario, daemon = _Scenario(rig, screen), rig.bench.daemon
        stack.enter_context(daemon.bus.subscribed(scenario.on_event))
        await until(lambda: (broker := daemon.broker_status()) and broker.connected, "the broker")
        screen.say(f"A broker runs on 127.0.0.1:{port}. The lines with a topic are what a subscriber gets from it.")
        await scenario.run()
        await subscriber.leave()
    screen.heading("The end")
    screen.say(f"{CAVEAT}\nWith a real sensor, start with `enosed doctor`, `enosed read` and `enosed record`.")


class _Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False)
        self._console.width = min(self._console.width, 110) if self._console.is_terminal else 110
        self.say = self._console.print
        self.heard: dict[tuple[str, str], float] = {}
        """The time of the latest event, by sensor and kind."""

    def heading(self, text: str) -> None:
        self.say(f"\n{text}", style="bold underline")

    def aside(self, text: str) -> None:
        self.say(Padding(Text(text, "dim"), (0, 0, 0, 2), expand=False))

    def receive(self, topic: str, payload: bytes) -> None:
        event = json.loads(payload)
        self.heard[event["source"], event["event"]] = event["time"]
        if event["event"] == "phase":
            left = f", {event['remaining']:.0f} s left" if event.get("remaining") else ""
            text = Text(f"{event['phase']}{left}", _PHASE_COLOURS.get(event["phase"], "yellow"))
        else:
            text = Text(_VERDICT.validate_python(event).describe(), "bold yellow" if event["reason"] else "bold")
        minutes, seconds = divmod(int(event["time"]), 60)
        self.say(Text(f"  {minutes:3}:{seconds:02}  {topic:<28}", "dim") + text, soft_wrap=True)


class _Scenario:
    def __init__(self, rig: Rig, screen: _Screen) -> None:
        self._rig, self._screen = rig, screen
        self._emitted: dict[tuple[str, str], float] = {}
        self._trainings: list[asyncio.Task[str]] = []

    def on_event(self, event: DaemonEvent) -> None:
        if isinstance(event, PhaseChange | Verdict):
            self._emitted[event.source, event.as_dict()["event"]] = event.time

    async def run(self) -> None:
        """Later models are trained while earlier scenes play."""
        bench, fridge = self._rig.bench, self._rig.fridge
        try:
            self._screen.heading("A ChemPro 100i on a serial port")
            self._screen.say(f"Training on five days of recordings of {', '.join(training_data.TAUGHT)}.")
            add_recordings(bench.dataset, list(training_data.bench_recordings()))
            first_model = self._train(bench)
            await asyncio.to_thread(add_recordings, fridge.dataset, list(training_data.fridge_recordings()))
            await self._scene(bench, "Meanwhile the device wakes and warms up, in clean air.", 60)
            await bench.do("reset_baseline")
            await first_model
            fridge_model = self._train(fridge, *FRESHNESS)
            await self._known_scents(first_model.result())
            await self._new_scent()
            await fridge_model
            second_model = self._train(bench)
            await self._fridge(fridge_model.result())
            await self._swap(await second_model)
        finally:
            await cancel(*self._trainings)

    async def _known_scents(self, model: str) -> None:
        bench = self._rig.bench
        self._screen.aside(await bench.do("activate", model=model))
        await self._play(bench, 10)
        for scent in training_data.TAUGHT:
            self._rig.scents.present(scent, bench.now, bench.now + 50)
            await self._scene(bench, f"A flask of {scent}, then clean air.", 150)

    async def _new_scent(self) -> None:
        bench = self._rig.bench
        self._rig.scents.present(training_data.UNTAUGHT, bench.now)
        await self._scene(bench, f"A flask of {training_data.UNTAUGHT}, which it was never taught.", 50)
        self._screen.say("Record it, and train again in the background. The flask stays where it is.")
        self._screen.aside(await bench.record(training_data.UNTAUGHT, 30))
        await self._play(bench, 0)

    async def _fridge(self, model: str) -> None:
        fridge, foods = self._rig.fridge, self._rig.foods
        self._screen.heading("A BME688 on an I2C bus, in a fridge")
        self._screen.say("It was taught chicken, apple, pear, and banana at four levels of freshness.")
        self._screen.aside(await fridge.do("activate", model=model))
        await self._scene(fridge, "The heater warms up in the empty fridge.", 300)
        await fridge.do("reset_baseline")
        await self._scene(fridge, "The compressor cycles and someone opens the door. Neither is a smell.", 300)
        foods.open_door(fridge.now)
        await self._play(fridge, 600)
        foods.put("banana", fridge.now, age=1)
        await self._scene(fridge, "A banana goes in.", 360)
        for days, text in ((4, "Skip four days."), (2, "And two more.")):
            foods.skip_days(fridge.now, days)
            await self._scene(fridge, text, 420)
        foods.empty(fridge.now)
        foods.open_door(fridge.now)
        await self._scene(fridge, "Out it comes.", 600)
        foods.put(training_data.TWINS, fridge.now, age=1)
        await self._scene(fridge, "A pear. In this fridge pears smell just like apples, so nothing can run which.", 420)

    async def _swap(self, model: str) -> None:
        bench = self._rig.bench
        self._screen.heading("A model swap, between two readings")
        self._screen.say(f"Back at the bench, the {training_data.UNTAUGHT} is still there, and the new model is ready.")
        self._screen.aside(await bench.do("activate", model=model))
        await self._play(bench, 10)
        self._rig.scents.purge(bench.now)
        await self._scene(bench, "Clean air again.", 120)

    def _train(self, nose: Nose, *freshness_order: str) -> asyncio.Task[str]:
        self._trainings.append(asyncio.create_task(nose.train(freshness_order)))
        return self._trainings[-1]

    async def _scene(self, nose: Nose, text: str, seconds: float) -> None:
        self._screen.say(text)
        await self._play(nose, seconds)

    async def _play(self, nose: Nose, seconds: float) -> None:
        """Then let the subscriber catch up, so that scenario and messages stay in order."""
        await nose.play(seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await until(lambda: self._emitted.items() <= self._screen.heard.items(), "the subscriber")
