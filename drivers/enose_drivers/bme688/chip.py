"""Finding a chip, setting it up and stopping it. Every call blocks."""

import zlib
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress

from enose_drivers.bme688 import ADDRESSES
from enose_drivers.bme688 import registers as reg
from enose_drivers.bme688.bus import I2cDevice, NoAnswer
from enose_drivers.bme688.calibration import ChipCalibration, read_calibration
from enose_drivers.bme688.registers import Variant
from enose_drivers.bosch.profiles import STEPS, HeaterProfile
from enose_drivers.clock import Clock
from enose_drivers.driver import is_same_chip
from enose_drivers.errors import DeviceError, DeviceLost

_SETTLE = 0.01
"""The wait after a reset, and between two looks at the mode."""


class ChipReset(DeviceLost):
    """The chip has lost its set-up, and with it its heat."""


class Chip:
    """Creating one only reads, so a stranger at the address comes to no harm."""

    def __init__(self, device: I2cDevice, clock: Clock) -> None:
        self.device = device
        self._clock = clock
        self.calibration = self._identify()
        self.variant = self.calibration.variant
        self.name = f"the {self.variant.name} at {device.name}"
        coefficients = repr(sorted(self.calibration.coefficients.items()))
        self._unique_id = device.read(reg.UNIQUE_ID, 4)
        self.identity = f"{self.variant.name}-{zlib.crc32(coefficients.encode()):08x}-{reg.unique_id(self._unique_id)}"

    def setup_for(self, profile: HeaterProfile) -> dict[int, int]:
        """The registers to write, in order. The mode is not among them."""
        setup = {reg.CTRL_HUM: reg.OVERSAMPLING[2], reg.CTRL_MEAS: reg.ASLEEP, reg.CONFIG: 0}
        forced = self.variant is Variant.BME680
        for step, (celsius, count) in enumerate(profile.steps):
            # Always for 25 °C around it: bytes that followed the weather would move the fingerprint in jumps.
            setup[reg.RES_HEAT + step] = self.calibration.res_heat(celsius)
            setup[reg.GAS_WAIT + step] = reg.gas_wait(count * profile.time_base) if forced else count
        setup[reg.CTRL_GAS_0] = 0
        if not forced:
            setup[reg.GAS_WAIT_SHARED] = reg.gas_wait_shared(profile.time_base - reg.measuring_us() // 1000)
            setup[reg.CTRL_GAS_1] = reg.NO_STANDBY | self.variant.run_gas | STEPS
        return setup

    def write(self, setup: Mapping[int, int]) -> None:
        for register, value in setup.items():
            self.device.write(register, value)

    def holds(self, setup: Mapping[int, int], mode: int | None) -> bool:
        """Whether the registers read back as written. A `mode` of `None` may be any."""
        found = dict(enumerate(self.device.read(reg.RES_HEAT, reg.CONFIG + 1 - reg.RES_HEAT), reg.RES_HEAT))
        found_mode = found[reg.CTRL_MEAS] & reg.MODE
        found[reg.CTRL_MEAS] &= ~reg.MODE
        return mode in (None, found_mode) and all(found[register] == value for register, value in setup.items())

    def mode(self) -> int:
        return self.device.read(reg.CTRL_MEAS)[0] & reg.MODE

    def start(self, mode: int) -> None:
        self.device.write(reg.CTRL_MEAS, reg.ASLEEP | mode)

    def reset(self) -> None:
        self.device.write(reg.RESET, reg.RESET_COMMAND)
        self._clock.block(_SETTLE)

    def open(self) -> None:
        """Reset it, and read the calibration again: one wrong byte there would bend every reading."""
        self.reset()
        again = self._identify().coefficients, self.device.read(reg.UNIQUE_ID, 4)
        if again != (self.calibration.coefficients, self._unique_id):
            raise DeviceError(f"{self.name} gives a different calibration each time; shorten or check its wires")

    def stop(self, seconds: float) -> None:
        """Switch the heater off. The chip finishes its measurement first; after `seconds` it is reset instead."""
        for _ in range(round(seconds / _SETTLE)):
            if self.mode() == reg.SLEEP:
                return
            self.start(reg.SLEEP)
            self._clock.block(_SETTLE)
        self.reset()

    def _identify(self) -> ChipCalibration:
        device = self.device
        if (chip_id := device.read(reg.CHIP_ID)[0]) != reg.BME68X:
            guess = {0x60: ", a BME280", 0x58: ", a BMP280"}.get(chip_id, "")
            raise NoAnswer(device.name, f"is no BME688 (chip id {chip_id:#04x}{guess}); check the part and `address`")
        if (variant := device.read(reg.VARIANT_ID)[0]) > max(Variant):
            raise DeviceError(f"{device.name} has the unknown variant id {variant}; use a BME680, BME688 or BME690")
        blocks = {start: device.read(start, length) for start, length in reg.CALIBRATION}
        calibration = read_calibration(Variant(variant), blocks)
        if not calibration.coefficients["p1"] or len(set(blocks[reg.CALIBRATION[0][0]])) == 1:
            raise DeviceError(f"{device.name} has a blank calibration; check its wires, or replace it")
        return calibration


def find_chip(
    stack: ExitStack,
    connect: Callable[[int], AbstractContextManager[I2cDevice]],
    clock: Clock,
    address: int | None,
    identity: str | None,
) -> Chip:
    """The chip at `address`, or at either if that is `None`. It stays locked until `stack` closes.

    A loose SDO pin moves a chip to the other address. It is followed there only if it is the one known as `identity`.
    """
    first, second = ADDRESSES if address != ADDRESSES[1] else reversed(ADDRESSES)

    def attempt(candidate: int) -> Chip:
        with ExitStack() as trial:
            chip = Chip(trial.enter_context(connect(candidate)), clock)
            stack.push(trial.pop_all())
            return chip

    try:
        return attempt(first)
    except NoAnswer as error:
        missing = error
    other = None
    with suppress(DeviceError):
        other = attempt(second)
    if other and (address is None or is_same_chip(identity, other.identity)):
        return other
    if other:
        raise DeviceError(f"no sensor answers at {first:#x}, but {other.name} does; set `address = {second:#x}`")
    if not isinstance(missing.__cause__, OSError):
        raise missing
    raise DeviceError(
        f"no sensor answers at {missing.place}, and none is to be had at {second:#x}; check the wiring and `bus`, "
        "and that CSB is high"
    ) from missing
