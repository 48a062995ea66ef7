"""A scripted stand-in for the daemon, so that a test decides exactly what the link is told and when."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from enose_drivers.clock import Clock
from enose_drivers.reading import Layout
from enosed.bus import EventBus, StatusChange
from enosed.core.events import LabelPath, Phase, PhaseChange, Verdict
from enosed.homeassistant.bridge import Bridge
from enosed.mqtt.settings import MqttSettings
from enosed.status import SensorStatus
from support import broker

LAYOUT = Layout(("gas_0", "gas_1", "temperature", "humidity"))
NODE = "enosed/kitchen"
FRIDGE = f"{NODE}/fridge"


async def until(condition):
    """Poll on a thread, so the condition may block."""
    return await asyncio.to_thread(broker.until, condition)


async def hear(listener, topic, text=None, /, **fields):
    return await asyncio.to_thread(listener.wait, topic, text, **fields)


class Stage:
    def __init__(self, state_dir, sensors=("fridge",), speed=50):
        self.state_dir, self.clock = state_dir, Clock(speed)
        self.sensors = {name: SensorStatus(source=name, driver="bme688", layout=LAYOUT) for name in sensors}
        self.commands = []
        self.bus = EventBus()
        self._time = 0.0

    def status(self, sensor):
        return self.sensors[sensor]

    async def execute(self, command, arguments, *, remote=False):
        self.commands.append((command, arguments))
        return {"message": "Done."}

    @asynccontextmanager
    async def linked(self, port, **settings):
        bridge = Bridge(MqttSettings(**{"port": port, "node": "kitchen", **broker.protocol(port), **settings}), self)
        task = asyncio.create_task(bridge.run())
        await asyncio.sleep(0)
        try:
            yield bridge.link
        finally:
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled(), task.exception()

    def change(self, *events, sensor="fridge", **fields):
        self.sensors[sensor] = self.sensors[sensor].model_copy(update=fields)
        for event in events:
            self.bus.publish(event)
        self.bus.publish(StatusChange(sensor))

    def read(self, *values, sensor="fridge"):
        self._time += 1
        named = dict(zip(LAYOUT.columns, values or (5e4, 6e4, 4.0, 80.0), strict=True))
        self.sensors[sensor] = self.sensors[sensor].model_copy(
            update={"online": True, "time": self._time, "values": named}
        )

    def phase(self, name, sensor="fridge"):
        self.read(sensor=sensor)
        event = PhaseChange(sensor, self._time, Phase(name))
        self.change(event, sensor=sensor, phase=event.phase, verdict=None)
        return event.as_dict()

    def verdict(self, label, sensor="fridge", **fields):
        names = LabelPath(label=label)
        event = Verdict(
            sensor, self._time, names, False, False, 0.9, names, {"qda": label}, "m1", None, True, True, None
        )
        event = replace(event, **fields)
        self.change(event, sensor=sensor, verdict=event)
        return event.as_dict()

    def unplug(self, sensor="fridge"):
        self.change(sensor=sensor, online=False, problem="Unplugged.", time=None, values={}, phase=None, verdict=None)

    def remove(self, sensor):
        del self.sensors[sensor]
        self.bus.publish(StatusChange(sensor))


def events(listener, base=FRIDGE):
    """The phases and verdicts that were heard, in order."""
    return [each.payload for each in list(listener.messages) if each.topic in (f"{base}/phase", f"{base}/verdict")]
