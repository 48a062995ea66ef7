"""Follows the daemon, and keeps the broker's picture of all its sensors true."""

import asyncio
import random
from functools import partial

from enosed.bus import DaemonAPI, DaemonEvent, StatusChange
from enosed.core.events import AirChange, Odour, PhaseChange, Verdict
from enosed.homeassistant.commands import CommandHandler
from enosed.homeassistant.device import Device
from enosed.homeassistant.state import MqttState
from enosed.homeassistant.topics import Topics
from enosed.mqtt.link import Link
from enosed.mqtt.settings import MqttSettings
from enosed.status import Notice
from enosed.tasks import first_of

TICK = 1.0
"""Real seconds, as Home Assistant's timers know nothing of a hurried clock."""
VALUES_EVERY = 10
HEARTBEAT_EVERY = 60
SWEEP_AFTER = 2
"""Ticks between removing a device and clearing its topics, so that no entity is left to read an empty state."""


class Bridge:
    def __init__(self, settings: MqttSettings, daemon: DaemonAPI) -> None:
        """Raises `BadFile` if its file in the state folder is too new."""
        self._settings, self._daemon, self._state = settings, daemon, MqttState(daemon.state_dir)
        self.node = settings.node or self._state.id
        self._root = f"enosed/{self.node}"
        self.availability = f"{self._root}/availability"
        cloned = f"has the same id, as on a cloned card. On one of them, delete {self._state.path} and restart."
        names = {f"enosed/{self._state.id}/instance": cloned}
        names.setdefault(f"{self._root}/instance", f"has the node name {self.node!r}. Give each its own `node`.")
        self.link = Link(settings, f"enosed-{self._state.id}", names, self, daemon.clock)
        self._outbox = self.link.outbox
        self._commands = CommandHandler(daemon, self._state, self._on_event)
        self._devices: dict[str, Device] = {}
        self._tick = 0
        self._sweep_at: int | None = None
        self._announce_at: int | None = None
        self._state.retained.setdefault(self.availability, "")
        if settings.commands:
            self.link.subscriptions.add(f"{self._root}/+/command/+", self._on_command)
        for topic in settings.birth_topics:
            self.link.subscriptions.add(topic, self._on_birth)

    async def run(self) -> None:
        """Until cancelled. Start it before the sensors: their first events then wait for the first connection."""
        with self._daemon.bus.subscribed(self._on_event):
            self.announce(catch_up=True)
            await first_of(self.link.run(), self._commands.serve(), self._keep_up())

    async def save(self) -> None:
        await self._state.save()

    def _on_event(self, event: DaemonEvent) -> None:
        match event:
            case PhaseChange() | AirChange() | Odour() | Verdict():
                if not (device := self._device(event.source)).online:
                    device.refresh(self._daemon.status(event.source))
                device.event(event)
            case Notice() if event.source in self._daemon.sensors:
                self._device(event.source).notice(event)
            case StatusChange(sensor) if sensor in self._daemon.sensors:
                self._device(sensor).refresh(self._daemon.status(sensor))
            case StatusChange(sensor) if sensor in self._devices:
                self._devices.pop(sensor).withdraw()
                self._remove_stale()

    def announce(self, *, catch_up: bool = False) -> None:
        devices = [(self._device(sensor), self._daemon.status(sensor)) for sensor in self._daemon.sensors]
        self._remove_stale()
        for device, status in devices:
            device.announce(status)
        self._outbox.put(self.availability, "online", retain=True)
        if catch_up:
            for device, status in devices:
                device.catch_up(status)

    def _on_command(self, topic: str, payload: bytes) -> None:
        if not self.link.standing_by:
            self._commands.receive(topic, payload)

    def _on_birth(self, topic: str, payload: bytes) -> None:
        """Home Assistant has started. A random wait spares it from hearing every device in the house at once."""
        if payload == b"online" and self._announce_at is None:
            self._announce_at = self._tick + random.randint(1, 2)

    def withdraw(self) -> None:
        self._outbox.put(self.availability, "offline", retain=True)
        for device in self._devices.values():
            device.withdraw()

    async def _keep_up(self) -> None:
        """Do what goes by time and not by change. Devices take turns, so that the work is spread."""
        while True:
            await asyncio.sleep(TICK)
            if self.link.problem:
                continue
            self._tick += 1
            if self._announce_at is not None and self._tick >= self._announce_at:
                self._announce_at = None
                self.announce()
            if self._sweep_at is not None and self._tick >= self._sweep_at:
                self._sweep_at = None
                self._clear(self._stale_topics())
            for turn, (sensor, device) in enumerate(self._devices.items(), self._tick):
                device.tick()
                if turn % VALUES_EVERY == 0 and sensor in self._daemon.sensors:
                    status = self._daemon.status(sensor)
                    if turn % HEARTBEAT_EVERY == 0:
                        device.heartbeat(status)
                    device.refresh(status, values=True)

    def _device(self, sensor: str) -> Device:
        if sensor not in self._devices:
            prefix = self._settings.discovery_prefix if self._settings.discovery else None
            topics = Topics(self._root, sensor, f"enosed_{self._state.id}_{sensor}", prefix)
            self._devices[sensor] = Device(topics, self._outbox, self._state, commands=self._settings.commands)
        return self._devices[sensor]

    def _stale_topics(self) -> list[str]:
        """Retained topics of a removed sensor, or of an earlier node name or discovery prefix."""
        wanted = {self.availability}.union(*(device.topics.retained for device in self._devices.values()))
        return [topic for topic in self._state.retained if topic not in wanted]

    def _remove_stale(self) -> None:
        for sensor in self._state.forms.keys() - self._devices.keys():
            del self._state.forms[sensor]
        if stale := self._stale_topics():
            self._clear([topic for topic in stale if topic.endswith("/config")])
            self._sweep_at = self._tick + SWEEP_AFTER

    def _clear(self, topics: list[str]) -> None:
        for topic in topics:
            self._outbox.put(topic, "", retain=True, delivered=partial(self._forget, topic))

    def _forget(self, topic: str) -> None:
        sensor_is_back = any(topic in device.topics.retained for device in self._devices.values())
        if not sensor_is_back:
            self._state.retained.pop(topic, None)
