"""The daemon: it holds the sensors, the bridge to the broker and the socket, and runs commands on them."""

import asyncio
import functools
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import TYPE_CHECKING, Any, Self

import structlog

from enose_drivers.clock import Clock
from enose_drivers.driver import Context, Driver, DriverSettings
from enosed.bus import EventBus, StatusChange
from enosed.config import Config, build_driver
from enosed.daemon import commands
from enosed.daemon.sensor import STOP_TIMEOUT, DriverFactory, Sensor
from enosed.daemon.server import serving
from enosed.daemon.state import SensorFolder, StateFolder
from enosed.disk import InUse, locked
from enosed.errors import EXPECTED, BadInput, Failure, describe
from enosed.history.writer import History
from enosed.mqtt.settings import MqttSourceSettings
from enosed.status import BrokerStatus, Reply, SensorStatus
from enosed.tasks import cancel, has_crashed, start_logged
from enosed.validation import suggest

if TYPE_CHECKING:
    from enosed.homeassistant.bridge import Bridge

LOCK_TIMEOUT = 10.0
"""Real seconds that the daemon waits for a command line that began before it did."""

log = structlog.get_logger()


class Daemon:
    """Runs for as long as its `async with` block.

    `drivers` stands in for `build_driver` for the sensors that it names. With `one_shot`, it serves one command line
    while no daemon runs: it holds only that sensor, opens the device only if asked to, and has no socket.
    """

    def __init__(
        self,
        config: Config,
        *,
        clock: Clock | None = None,
        drivers: Mapping[str, DriverFactory] | None = None,
        one_shot: str | None = None,
    ) -> None:
        self.config, self.state_dir, self.clock = config, config.state_dir.absolute(), clock or Clock()
        self.bus = EventBus()
        self.sensors: dict[str, Sensor] = {}
        self.training_lock = asyncio.Lock()
        """One training at a time, as a Pi has memory for no more."""
        self.history = History(StateFolder(self.state_dir).history, config.history_mib << 20, self.clock)
        self._drivers, self.one_shot = drivers or {}, one_shot
        self._locks: dict[str, ExitStack] = {}
        self._bridge: Bridge | None = None
        self._bridge_task: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        """Commands wait while sensors are being opened or replaced."""
        self._stopping = False

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            StateFolder(self.state_dir).create()
            self._history_task = start_logged(self.history.run(), "history")
            stack.push_async_callback(cancel, self._history_task)
            if self.one_shot:
                stack.push_async_callback(self._stop)
                await self._open(self.one_shot, self.config.sensor(self.one_shot))
                self._settled.set()
            else:
                stack.enter_context(locked(self.state_dir, f"Another enosed is already running on {self.state_dir}."))
                socket = await stack.enter_async_context(AsyncExitStack())
                stack.push_async_callback(self._stop)
                self._bridge = self._new_bridge(self.config)
                for name, settings in self.config.sensors.items():
                    await self._open(name, settings)
                await socket.enter_async_context(serving(self))
                self._start()
            self._exit = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._exit.aclose()

    @property
    def healthy(self) -> bool:
        crashed = has_crashed(self._bridge_task) or has_crashed(self._history_task)
        return not crashed and all(sensor.healthy for sensor in self.sensors.values())

    def sensor(self, name: str) -> Sensor:
        if name not in self.sensors:
            choices = suggest(name, self.sensors)
            raise BadInput(f"The daemon has no sensor {name[:64]!r}; if it is new, reload. {choices}")
        return self.sensors[name]

    def status(self, sensor: str) -> SensorStatus:
        return self.sensor(sensor).status()

    def broker_status(self) -> BrokerStatus | None:
        link = self._bridge.link if self._bridge else None
        return BrokerStatus(connected=link.problem is None, problem=link.problem) if link else None

    async def check_broker(self) -> list[str]:
        from enosed.mqtt.check import check_broker

        if not (self._bridge and self.config.mqtt):
            raise Failure("The daemon was started with no [mqtt] table.")
        return await check_broker(self.config.mqtt, self._bridge.node, self.config.source_topics)

    async def execute(self, command: str, arguments: Mapping[str, Any], *, remote: bool = False) -> Reply:
        """See `DaemonAPI.execute`."""
        await self._settled.wait()
        try:
            if self._stopping:
                raise Failure("The daemon is stopping.")
            return await commands.parse(command, arguments).run(self)
        except EXPECTED as error:
            if remote and (sensor := self.sensors.get(str(arguments.get("sensor")))):
                sensor.announce("failed", describe(error))
            raise

    async def reload(self, config: Config) -> None:
        """Restart only what has changed. If the new configuration is refused, nothing is touched."""
        if config.state_dir.absolute() != self.state_dir:
            raise BadInput("state_dir cannot change in a reload. Restart the daemon instead.")
        new_broker = config.mqtt != self.config.mqtt
        same = {
            name
            for name, sensor in self.sensors.items()
            if sensor.settings == config.sensors.get(name) and not (new_broker and sensor.settings.driver == "mqtt")
        }
        fresh = {name: settings for name, settings in config.sensors.items() if name not in same}
        # Built and thrown away, so that any refusal comes before anything has been stopped.
        self._new_bridge(config)
        for name in fresh.keys() - self._drivers.keys():
            build_driver(fresh[name], Context(self.clock))
        self._settled.clear()
        try:
            if new_broker:
                await self._stop_bridge()
            await asyncio.gather(*(self._close(name) for name in self.sensors if name not in same))
            self.config, self.history.cap = config, config.history_mib << 20
            self._bridge = self._bridge or self._new_bridge(config)
            for name in [*fresh, *(name for name in self.sensors if name not in config.sensors)]:
                await self._replace(name, fresh.get(name))
        finally:
            self._start()

    async def _replace(self, name: str, settings: DriverSettings | None) -> None:
        if settings is not None:
            try:
                return await self._open(name, settings)
            except EXPECTED as error:
                log.error("left out until the next reload", sensor=name, reason=str(error))
        self.sensors.pop(name, None)
        return self.bus.publish(StatusChange(name))

    def _new_bridge(self, config: Config) -> "Bridge | None":
        if config.mqtt is None:
            return None
        from enosed.homeassistant.bridge import Bridge  # a daemon with no broker is spared its memory

        return Bridge(config.mqtt, self)

    def _start(self) -> None:
        if self._bridge and self._bridge_task is None:
            self._bridge_task = start_logged(self._bridge.run(), "mqtt")
        for sensor in self.sensors.values():
            sensor.start()
        self._settled.set()

    async def _open(self, name: str, settings: DriverSettings) -> None:
        folder = StateFolder(self.state_dir).sensor(name)
        with await _lock(folder, 0.0 if self.one_shot else LOCK_TIMEOUT) as lock:
            folder.sweep()
            build = self._drivers.get(name) or functools.partial(self._build, settings)
            sensor = Sensor(settings, folder, build, self.clock, self.bus, self.history)
            await sensor.recover()
            self.sensors[name], self._locks[name] = sensor, lock.pop_all()
        self.bus.publish(StatusChange(name))

    def _build(self, settings: DriverSettings, context: Context) -> Driver:
        if self._bridge and isinstance(settings, MqttSourceSettings):
            from enosed.mqtt.source import MqttSource

            return MqttSource(settings, context, self._bridge.link.subscriptions)
        return build_driver(settings, context, self.config.mqtt)

    async def _close(self, name: str) -> None:
        with self._locks.pop(name, ExitStack()):
            await self.sensors[name].close()

    async def _stop_bridge(self) -> None:
        if self._bridge_task:
            self._bridge_task.cancel()
            await asyncio.wait([self._bridge_task], timeout=STOP_TIMEOUT)
        self._bridge = self._bridge_task = None

    async def _stop(self) -> None:
        self._stopping = True
        await asyncio.gather(self._stop_bridge(), *map(self._close, self.sensors))
        await self.history.try_flush()


async def _lock(folder: SensorFolder, timeout: float) -> ExitStack:
    folder.models.mkdir(parents=True, exist_ok=True)
    deadline, lock = time.monotonic() + timeout, ExitStack()
    while True:
        try:
            lock.enter_context(locked(folder.path, f"Another enosed is using {folder.path.name}. Wait for it to end."))
            return lock
        except InUse:
            if time.monotonic() >= deadline:
                raise
            await asyncio.sleep(0.05)
