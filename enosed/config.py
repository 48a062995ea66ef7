"""The configuration file."""

import difflib
import os
import pkgutil
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from enose_drivers.driver import Context, Driver, DriverSettings
from enosed.errors import BadInput
from enosed.mqtt.settings import MqttSettings, MqttSourceSettings
from enosed.validation import explain, read_toml, suggest

DEFAULT_PATHS = (Path("config.toml"), Path("/etc/enosed/config.toml"))
SENSOR_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")

DRIVERS = {
    "bme688": ("enose_drivers.bme688:Bme688Settings", "enose_drivers.bme688.driver:Bme688"),
    "chempro": ("enose_drivers.chempro:ChemProSettings", "enose_drivers.chempro.driver:ChemPro"),
    "serial-lines": ("enose_drivers.serial_lines:SerialLinesSettings", "enose_drivers.serial_lines.driver:SerialLines"),
    "mqtt": ("enosed.mqtt.settings:MqttSourceSettings", "enosed.mqtt.source:StandaloneSource"),
    "replay": ("enose_drivers.replay:ReplaySettings", "enose_drivers.replay:ReplayDriver"),
}
"""Each driver's settings and its class, imported only if a sensor uses it."""

Section = TypeVar("Section", bound=BaseModel)


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    state_dir: Path = Path("state")
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    history_mib: int = Field(256, ge=16, le=1 << 20)
    mqtt: MqttSettings | None = None
    sensors: dict[str, DriverSettings] = {}

    @property
    def source_topics(self) -> list[str]:
        return [settings.topic for settings in self.sensors.values() if isinstance(settings, MqttSourceSettings)]

    def sensor(self, name: str) -> DriverSettings:
        if name not in self.sensors:
            raise BadInput(f"The configuration has no sensor {name!r}. {suggest(name, self.sensors)}")
        return self.sensors[name]


def build_driver(settings: DriverSettings, context: Context, broker: MqttSettings | None = None) -> Driver:
    """It does not touch the device. Only the `mqtt` driver needs the `broker`, and connects to it by itself."""
    driver: Callable[..., Driver] = pkgutil.resolve_name(DRIVERS[settings.driver][1])
    return driver(settings, context, broker) if settings.driver == "mqtt" else driver(settings, context)


def find_config(path: Path | None) -> Path:
    """The given file, or else `$ENOSED_CONFIG`, or else the first of the default places that exists."""
    if named := path or os.environ.get("ENOSED_CONFIG"):
        return Path(named)
    for candidate in DEFAULT_PATHS:
        try:
            if candidate.exists():
                return candidate
        except PermissionError:
            return candidate  # reading it will say to use sudo
    raise BadInput(f"No configuration at {' or '.join(map(str, DEFAULT_PATHS))}. Name one with -c CONFIG.")


def load_config(path: Path | None = None) -> Config:
    """Read and check a configuration, reporting all of its faults at once. Its paths come back absolute."""
    path = find_config(path)
    document = read_toml(path, "Name a configuration file with -c.")
    checker = _Checker(path.absolute().parent)
    mqtt, sensors = document.pop("mqtt", None), document.pop("sensors", {})
    config = checker.table(Config, document, "")
    tables = {
        "mqtt": None if mqtt is None else checker.table(MqttSettings, mqtt, "mqtt."),
        "sensors": checker.sensors(sensors, has_broker=mqtt is not None),
    }
    if config is None or checker.faults:
        raise BadInput("\n".join(f"{path}: {fault}" for fault in checker.faults))
    return config.model_copy(update=tables)


class _Checker:
    """Validates table by table, so that each fault is told against the keys of its own table."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.faults: list[str] = []

    def table(self, kind: type[Section], keys: object, prefix: str) -> Section | None:
        if not isinstance(keys, dict):
            self.faults.append(f"{prefix[:-1]}: must be a table. Start it with the line [{prefix[:-1]}]")
            return None
        try:
            table = kind.model_validate(keys)
        except ValidationError as error:
            self.faults += explain(error, kind, prefix)
            return None
        paths = {key: value for key, value in table if isinstance(value, Path)}
        unusable = [key for key in paths if keys.get(key) == "" or "\0" in str(paths[key])]
        self.faults += [f"{prefix}{key}: a path cannot be empty or hold a NUL." for key in unusable]
        # Unlike Path.expanduser, this leaves a name such as "~old" alone.
        resolved = {key: self._folder / os.path.expanduser(value) for key, value in paths.items()}  # noqa: PTH111
        return table.model_copy(update=resolved)

    def sensors(self, tables: object, has_broker: bool) -> dict[str, DriverSettings]:
        if not isinstance(tables, dict) or not all(isinstance(keys, dict) for keys in tables.values()):
            self.faults.append("sensors: each needs a name and a table of its own. Start one with [sensors.fridge]")
            return {}
        checked = {name: self._sensor(name, keys, has_broker) for name, keys in tables.items()}
        return {name: settings for name, settings in checked.items() if settings is not None}

    def _sensor(self, name: str, keys: Mapping[str, Any], has_broker: bool) -> DriverSettings | None:
        driver = keys.get("driver")
        if not SENSOR_NAME.fullmatch(name) or name == "availability":
            self.faults.append(
                f"sensors.{name!r}: the name goes into topics and paths. Use up to 64 ASCII letters, digits, '_' and "
                "'-', starting with a letter or digit, and not the word 'availability'."
            )
        elif driver is None:
            misspelt = "".join(f" (not {key!r})" for key in difflib.get_close_matches("driver", keys, n=1))
            self.faults.append(f"sensors.{name}: needs the key 'driver'{misspelt}. {suggest('', DRIVERS)}")
        elif str(driver) not in DRIVERS:
            self.faults.append(f"sensors.{name}.driver: unknown driver {driver!r}. {suggest(str(driver), DRIVERS)}")
        elif driver == "mqtt" and not has_broker:
            self.faults.append(f"sensors.{name}: the mqtt driver needs a broker. Add an [mqtt] table.")
        else:
            kind: type[DriverSettings] = pkgutil.resolve_name(DRIVERS[driver][0])
            return self.table(kind, keys, f"sensors.{name}.")
        return None
