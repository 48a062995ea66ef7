"""The chip's register map and the arithmetic of its bytes. No I/O."""

from enum import IntEnum
from typing import NamedTuple

FIELDS, FIELD_SIZE, FIELD_COUNT = 0x1D, 17, 3
RES_HEAT, GAS_WAIT, GAS_WAIT_SHARED = 0x5A, 0x64, 0x6E
CTRL_GAS_0, CTRL_GAS_1, CTRL_HUM, CTRL_MEAS, CONFIG = 0x70, 0x71, 0x72, 0x74, 0x75
UNIQUE_ID, CHIP_ID, RESET, VARIANT_ID = 0x83, 0xD0, 0xE0, 0xF0
CALIBRATION = ((0x8A, 23), (0xE1, 14), (0x00, 5))
"""The start and length of each block."""

BME68X = 0x61
RESET_COMMAND = 0xB6
MODE, SLEEP, FORCED, PARALLEL = 0x03, 0, 1, 2
NO_STANDBY = 0x80
NEW_DATA, GAS_VALID, HEAT_STABLE = 0x80, 0x20, 0x10
LONGEST_FORCED_MS = 4032
OVERSAMPLING = (2, 5, 1)
"""Bosch's codes for temperature, pressure and humidity: 2, 16 and 1 samples."""
ASLEEP = OVERSAMPLING[0] << 5 | OVERSAMPLING[1] << 2
"""`CTRL_MEAS` without a mode."""


class Variant(IntEnum):
    BME680 = 0
    BME688 = 1
    BME690 = 2

    @property
    def run_gas(self) -> int:
        return 0x10 if self is Variant.BME680 else 0x20

    @property
    def gas_offset(self) -> int:
        return 13 if self is Variant.BME680 else 15

    @property
    def spare_bits(self) -> int:
        """The unused low bits of the three bytes of temperature and of pressure."""
        return 0 if self is Variant.BME690 else 4


class Field(NamedTuple):
    """The raw result of one measurement."""

    serial: int
    """Counts measurements, modulo 256."""
    step: int
    gas_valid: bool
    heat_stable: bool
    skipped: bool
    """Temperature and pressure were not measured, which happens only if the chip has lost its set-up."""
    temperature: int
    pressure: int
    humidity: int
    gas: int
    gas_range: int

    @property
    def clipped(self) -> bool:
        return (self.gas, self.gas_range) in ((0, 0), (1023, 15))


def parse_field(raw: bytes, variant: Variant) -> Field:
    high, low = raw[variant.gas_offset : variant.gas_offset + 2]
    return Field(
        serial=raw[1],
        step=raw[0] & 0x0F,
        gas_valid=bool(low & GAS_VALID),
        heat_stable=bool(low & HEAT_STABLE),
        skipped=raw[2:8] == b"\x80\0\0\x80\0\0",
        temperature=int.from_bytes(raw[5:8]) >> variant.spare_bits,
        pressure=int.from_bytes(raw[2:5]) >> variant.spare_bits,
        humidity=int.from_bytes(raw[8:10]),
        gas=high << 2 | low >> 6,
        gas_range=low & 0x0F,
    )


def unique_id(raw: bytes) -> int:
    """From its four registers, in the order of Bosch's Arduino library, and so as a kit's files have it."""
    return (raw[2] & 0x7F) << 24 | raw[3] << 16 | raw[1] << 8 | raw[0]


def gas_wait(milliseconds: int) -> int:
    """The byte for a forced step's heating time."""
    return 0xFF if milliseconds >= LONGEST_FORCED_MS else _coded(milliseconds)


def gas_wait_shared(milliseconds: int) -> int:
    """The byte for the wait in each parallel measurement, which counts in 0.477 ms."""
    return 0xFF if milliseconds >= 1923 else _coded(milliseconds * 1000 // 477)


def decoded(wait: int) -> int:
    """What a wait byte counts up to."""
    return (wait & 0x3F) << 2 * (wait >> 6)


def measuring_us(oversampling: tuple[int, int, int] = OVERSAMPLING, forced: bool = False) -> int:
    """The time for temperature, pressure, humidity and gas conversions."""
    return 1963 * sum((1 << code) >> 1 for code in oversampling) + 4293 + 1000 * forced


def _coded(count: int) -> int:
    """Six bits of count, and two for a factor of 1, 4, 16 or 64."""
    factor = 0
    while count > 0x3F:
        count, factor = count >> 2, factor + 1
    return factor << 6 | count
