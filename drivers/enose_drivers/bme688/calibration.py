"""From raw numbers to °C, Pa, % and ohms, by the formulas of Bosch's open sensor APIs. No I/O."""

import math
import struct
from collections.abc import Mapping
from typing import NamedTuple

from enose_drivers.bme688.registers import Field, Variant

_SHARED = {"t1": (0xE9, "H"), "t3": (0x8C, "b"), "g1": (0xED, "b"), "g2": (0xEB, "h"), "g3": (0xEE, "b")}
_BME68X = _SHARED | {
    "t2": (0x8A, "h"), "p1": (0x8E, "H"), "p2": (0x90, "h"), "p3": (0x92, "b"), "p4": (0x94, "h"),
    "p5": (0x96, "h"), "p6": (0x99, "b"), "p7": (0x98, "b"), "p8": (0x9C, "h"), "p9": (0x9E, "h"),
    "p10": (0xA0, "B"), "h3": (0xE4, "b"), "h4": (0xE5, "b"), "h5": (0xE6, "b"), "h6": (0xE7, "B"),
    "h7": (0xE8, "b"),
}  # fmt: skip
_BME690 = _SHARED | {
    "t2": (0x8A, "H"), "p1": (0x94, "H"), "p2": (0x96, "H"), "p3": (0x98, "b"), "p4": (0x99, "b"),
    "p5": (0x8E, "h"), "p6": (0x90, "h"), "p7": (0x92, "b"), "p8": (0x93, "b"), "p9": (0x9C, "h"),
    "p10": (0x9E, "b"), "p11": (0x9F, "b"), "h2": (0xE4, "b"), "h3": (0xE6, "B"), "h4": (0xE5, "b"),
    "h6": (0xE7, "B"),
}  # fmt: skip
_K1 = {5: -1.0, 7: -0.8, 10: -0.2, 11: -0.5, 13: -1.0}
_K2 = {4: 0.1, 5: 0.7, 7: -0.8, 8: -0.1}
"""The BME680's corrections by gas range, in per cent."""


class Compensated(NamedTuple):
    ohms: float
    celsius: float
    percent: float
    pascal: float


class ChipCalibration:
    """The BME680's and BME688's. `read_calibration` picks the class."""

    def __init__(self, variant: Variant, coefficients: Mapping[str, int]) -> None:
        self.variant = variant
        self.coefficients = coefficients

    def compensate(self, field: Field) -> Compensated:
        celsius = self.celsius(field.temperature)
        percent = min(max(self.percent(field.humidity, celsius), 0.0), 100.0)
        return Compensated(
            self.ohms(field.gas, field.gas_range), celsius, percent, self.pascal(field.pressure, celsius)
        )

    def res_heat(self, target: float, ambient: float = 25.0) -> int:
        """The byte that heats the plate to `target` °C."""
        c = self.coefficients
        ohms = (c["g1"] / 16 + 49) * (1 + min(target, 400) * (0.00235 + 0.0005 * c["g2"] / 2**15))
        ohms += ambient * c["g3"] / 2**10
        byte = 3.4 * (4 * ohms / ((4 + c["res_heat_range"]) * (1 + 0.002 * c["res_heat_val"])) - 25)
        return min(max(math.floor(byte), 0), 255)

    def ohms(self, raw: float, gas_range: int) -> float:
        if self.variant is not Variant.BME680:
            return 1e6 * (2**18 >> gas_range) / (4096 + 3 * (raw - 512))
        scale = (1340 + 5 * self.coefficients["range_sw_err"]) * (1 + _K1.get(gas_range, 0) / 100)
        return 8e6 / ((1 << gas_range) * (1 + _K2.get(gas_range, 0) / 100) * (1 + (raw - 512) / scale))

    def celsius(self, raw: float) -> float:
        c = self.coefficients
        d = raw / 2**14 - c["t1"] / 2**10
        return (d * c["t2"] + d * d * c["t3"] / 4) / 5120

    def pascal(self, raw: float, celsius: float) -> float:
        c = self.coefficients
        x = celsius * 2560 - 64000
        offset = c["p6"] * x * x / 2**19 + c["p5"] * x / 2 + c["p4"] * 2**16
        scale = c["p1"] * (1 + (c["p3"] * x * x / 2**14 + c["p2"] * x) / 2**34)
        if abs(scale) < 1:
            return math.nan
        q = 6250 * (2**20 - raw - offset / 2**12) / scale
        return q + (c["p9"] * q * q / 2**31 + c["p8"] * q / 2**15 + c["p10"] * q**3 / 2**41 + 128 * c["p7"]) / 16

    def percent(self, raw: float, celsius: float) -> float:
        c, t = self.coefficients, celsius
        y = (raw - 16 * c["h1"] - c["h3"] * t / 2) * c["h2"] / 2**18
        y *= 1 + c["h4"] * t / 2**14 + c["h5"] * t * t / 2**20
        return y + (c["h6"] / 2**14 + c["h7"] * t / 2**21) * y * y


class _Calibration690(ChipCalibration):
    def celsius(self, raw: float) -> float:
        c = self.coefficients
        d = raw - 256 * c["t1"]
        return d * c["t2"] / 2**30 + d * d * c["t3"] / 2**48

    def pascal(self, raw: float, celsius: float) -> float:
        c, t = self.coefficients, celsius
        offset = 8 * c["p1"] + c["p2"] * t / 2**6 + c["p3"] * t * t / 2**8 + c["p4"] * t**3 / 2**15
        scale = (c["p5"] - 2**14) / 2**20 + (c["p6"] - 2**14) * t / 2**29
        scale += c["p7"] * t * t / 2**32 + c["p8"] * t**3 / 2**37
        return offset + scale * raw + (c["p9"] + c["p10"] * t) * raw * raw / 2**48 + c["p11"] * raw**3 / 2**65

    def percent(self, raw: float, celsius: float) -> float:
        c = self.coefficients
        u = 5120 * celsius - 76800
        y = (raw - 64 * c["h1"] - c["h2"] * u / 2**14) * c["h5"] / 2**16
        y *= 1 + c["h4"] * u / 2**26 + c["h4"] * c["h3"] * u * u / 2**52
        return y * (1 - c["h6"] * y / 2**19)


def read_calibration(variant: Variant, blocks: Mapping[int, bytes]) -> ChipCalibration:
    """From the calibration blocks, by their first address."""
    memory = bytearray(256)
    for start, block in blocks.items():
        memory[start : start + len(block)] = block
    layout = _BME690 if variant is Variant.BME690 else _BME68X
    found = {name: struct.unpack_from(f"<{kind}", memory, address)[0] for name, (address, kind) in layout.items()}
    found["res_heat_val"] = _signed(memory[0x00], 8)
    found["res_heat_range"] = memory[0x02] >> 4 & 3
    found["range_sw_err"] = _signed(memory[0x04] >> 4, 4)
    # Two 12-bit numbers share the byte between them.
    upper, lower = memory[0xE1] << 4 | memory[0xE2] >> 4, memory[0xE3] << 4 | memory[0xE2] & 0x0F
    if variant is Variant.BME690:
        return _Calibration690(variant, found | {"h5": _signed(upper, 12), "h1": _signed(lower, 12)})
    return ChipCalibration(variant, found | {"h2": upper, "h1": lower})


def _signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)
