"""Bosch's BME688, BME690 and BME680 on an I²C bus, with no closed library: which chip to use, and how to heat it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from enose_drivers.bosch.cycles import COLUMNS
from enose_drivers.bosch.profiles import BURN_IN, DEFAULT_PROFILE, STEPS, DutyCycle, HeaterProfile, sensor_setups
from enose_drivers.driver import DriverSettings
from enose_drivers.errors import BadFile
from enose_drivers.reading import Layout

ADDRESSES = (0x76, 0x77)
MAX_CONFIG_BYTES = 1 << 20


class Bme688Settings(DriverSettings):
    driver: Literal["bme688"] = "bme688"
    bus: int = Field(1, ge=0, le=1023)
    """The N of /dev/i2c-N."""
    address: int | None = None
    """0x76 or 0x77. By default, whichever answers."""
    heater_profile: str | Path = DEFAULT_PROFILE.name
    """A standard name, ten `[°C, count]` pairs, or a .bmeconfig file."""
    duty_cycle: str | None = None
    """By default that of the .bmeconfig file, or else continuous."""
    sensor_index: int = Field(0, ge=0, le=63)
    """Whose settings to take from a .bmeconfig file."""
    warmup_seconds: float = Field(1800.0, ge=0, le=7 * 86400)
    temperature_offset: float = Field(0.0, ge=-20, le=20)
    """Added to reported temperatures, to undo the chip's own heat. Humidity is corrected to match."""

    @field_validator("bus", mode="before")
    @classmethod
    def _bus_number(cls, bus: Any) -> Any:
        return bus.removeprefix("/dev/i2c-") if isinstance(bus, str) else bus

    @field_validator("address", mode="before")
    @classmethod
    def _known_address(cls, address: Any) -> Any:
        if isinstance(address, str) and address.lower() in map(hex, ADDRESSES):
            return int(address, 16)
        if address is not None and address not in ADDRESSES:
            raise ValueError("the address is 0x76 or 0x77; leave it out to try both")
        return address

    @field_validator("heater_profile", mode="plain")
    @classmethod
    def _known_profile(cls, value: Any) -> str | Path:
        if isinstance(value, Path) or (isinstance(value, str) and value.lower().endswith(".bmeconfig")):
            return Path(value)
        if isinstance(value, str):
            return _runnable(HeaterProfile.named(value)).name
        try:
            profile = HeaterProfile.of(value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError("give a name such as 'HP-354', ten [°C, count] pairs, or a .bmeconfig file") from None
        return _runnable(profile).name

    @field_validator("duty_cycle")
    @classmethod
    def _known_duty_cycle(cls, name: str | None) -> str | None:
        return None if name is None else DutyCycle.named(name).name

    def heating(self) -> tuple[HeaterProfile, DutyCycle]:
        """Raises `BadFile` if they are to come from a .bmeconfig file that cannot give them."""
        if isinstance(self.heater_profile, Path):
            profile, duty = _from_file(self.heater_profile, self.sensor_index)
        else:
            profile, duty = HeaterProfile.named(self.heater_profile), DutyCycle()
        return profile, DutyCycle.named(self.duty_cycle) if self.duty_cycle else duty

    def layout(self, needed: Collection[str] = ()) -> Layout:
        profile, duty = self.heating()
        return Layout(COLUMNS, heater_profile=profile.name, duty_cycle=duty.name)


def _runnable(profile: HeaterProfile) -> HeaterProfile:
    """Refuse what the chip's registers would silently wrap or cap."""
    if profile.name == BURN_IN:
        raise ValueError(f"{BURN_IN} is for burn-in and gives no fingerprint; any profile burns a new chip in")
    if len(profile.steps) != STEPS:
        raise ValueError(f"a heater profile has {STEPS} steps, not {len(profile.steps)}")
    if not 50 <= profile.time_base <= 1900:
        raise ValueError(f"the time base is {profile.time_base} ms; it must be from 50 to 1900")
    for step, (celsius, count) in enumerate(profile.steps):
        if not 1 <= count <= 255:
            raise ValueError(f"step {step} has a count of {count}; the chip takes 1 to 255")
        if not 30 <= celsius <= 400:
            raise ValueError(f"step {step} asks for {celsius} °C; the heater takes 30 to 400")
    return profile


def _from_file(path: Path, index: int) -> tuple[HeaterProfile, DutyCycle]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise ValueError("it is larger than 1 MiB")
        document = json.loads(content)
        setups = sensor_setups(document.get("configBody", {}) if isinstance(document, dict) else {})
        if index not in setups:
            raise BadFile(f"{path}: sensor {index} is not set up; set sensor_index to one of {sorted(setups)}")
        profile, duty = setups[index]
        return _runnable(profile), DutyCycle.named(duty.name)
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}; check heater_profile") from error
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{path}: {error}; save a board configuration from BME AI-Studio again") from error
