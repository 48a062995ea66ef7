"""Expected values are outputs of Bosch's sensor APIs: BME68x 4.4.8 and BME690 1.0.3."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from enose_drivers.bme688 import Bme688Settings
from enose_drivers.bme688 import registers as reg
from enose_drivers.bme688.calibration import read_calibration
from enose_drivers.bme688.fields import FieldTracker
from enose_drivers.bme688.registers import Variant
from enose_drivers.errors import BadFile

# ChipCalibration blocks at 0x00, 0x8A and 0xE1; a result; its ohms, °C, % and Pa; the heater byte for 320 °C.
CHIPS = [
    (
        Variant.BME688,
        "30e7debd05 6567035d418fedd6585c8e1c7fff2e1efd3a97f3b5f61e 40542a002d14789cb9654e9fe212",
        "e6ed8245b0888840637e0000000004f3fa",
        (46672.742, 45.00008, 89.99696, 70000.016),
        106,
    ),
    (
        Variant.BME688,
        "e79beadbdd f465f71e0c946cd5ba277cfc9600c9d8906b3408dc058c 816483f2ddea965a4c81282319d8",
        "e1bda100c0a4a260a1fc0000000004387a",
        (79134.469, 45.00018, 90.00511, 69999.961),
        129,
    ),
    (
        Variant.BME680,
        "e78aa84bd5 f465f75b0c946cd5ba2e7cfc9600c9d817ba3408dc058c 816483f2ddea965a4c81282319d8",
        "873ca100c0a4a260a1fc000000227a0004",
        (10905.008, 45.00018, 90.00511, 69999.961),
        129,
    ),
    (
        Variant.BME690,
        "38a558c319 9d56f9163517fa0f0601354ead6303fa4d35171206f5a8 18fe0e321e004b1b1057fae6da12",
        "e5d798286f7866c874140000000004687a",
        (67173.969, 45.00002, 89.99799, 69999.992),
        112,
    ),
    (
        Variant.BME690,
        "e78a2550dd 7882092168f724faf8fd4c81dc82fb087be2c4f0f70ed6 0c8dffe2e4968c72e880282319d8",
        "e281ac27b096f2a27f6300000000045a3a",
        (70329.672, 45.00002, 89.99951, 69999.984),
        129,
    ),
]


@pytest.mark.parametrize(("variant", "blocks", "result", "expected", "heater"), CHIPS)
def test_compensation(variant, blocks, result, expected, heater):
    calibration = read_calibration(variant, dict(zip((0, 0x8A, 0xE1), map(bytes.fromhex, blocks.split()), strict=True)))
    found = calibration.compensate(reg.parse_field(bytes.fromhex(result), variant))
    for value, wanted, tolerance in zip(found, expected, (expected[0] * 1e-5, 0.001, 0.005, 0.5), strict=True):
        assert value == pytest.approx(wanted, abs=tolerance)
    assert calibration.res_heat(320) == heater


def test_waits():
    assert [reg.gas_wait(ms) for ms in (63, 64, 100, 150, 4031, 4032, 5740)] == [63, 80, 0x59, 0x65, 254, 255, 255]
    assert [reg.gas_wait_shared(ms) for ms in (1, 99, 1922, 1923)] == [2, 0x73, 254, 255]
    assert (reg.measuring_us(), reg.measuring_us(forced=True)) == (41590, 42590)


@given(st.sampled_from(Variant), st.binary(min_size=256, max_size=256), st.binary(min_size=17, max_size=17))
def test_any_calibration_and_result_give_numbers(variant, memory, result):
    calibration = read_calibration(variant, {0: memory})
    assert calibration.compensate(reg.parse_field(result, variant)).ohms > 0
    assert 0 <= calibration.res_heat(400) <= 255


@given(st.integers(0, 255), st.lists(st.integers(0, 3), max_size=40), st.booleans())
def test_each_result_comes_once_and_in_order(first, made_between_polls, reading_clears):
    buffers, made, got = bytearray(51), [], []
    tracker = FieldTracker(Variant.BME688, bytes(buffers))
    for count in made_between_polls:
        for _ in range(count):
            slot, serial = 17 * (len(made) % 3), (first + len(made)) % 256
            buffers[slot : slot + 3] = (reg.NEW_DATA, serial, 1)
            made.append(serial)
        for _ in range(2):
            got += [field.serial for field in tracker.feed(bytes(buffers))]
            assert tracker.lost == 0
            if reading_clears:
                buffers[::17] = bytes(3)
    assert got == made


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"heater_profile": "HP-001"}, "burn-in"),
        ({"heater_profile": "HP-345"}, "HP-354"),
        ({"heater_profile": [[320, 429]] + [[320, 5]] * 9}, "1 to 255"),
        ({"heater_profile": [[450, 5]] * 10}, "30 to 400"),
        ({"heater_profile": [[320, 5]] * 3}, "10 steps"),
        ({"heater_profile": 354}, "such as 'HP-354'"),
        ({"duty_cycle": "often"}, "RDC-5-10"),
        ({"address": 76}, "0x76 or 0x77"),
    ],
)
def test_settings_that_the_chip_would_mangle_are_refused(settings, said):
    with pytest.raises(ValidationError, match=said):
        Bme688Settings(**settings)


def test_a_bmeconfig_sets_profile_and_duty_cycle(tmp_path):
    path = tmp_path / "kit.bmeconfig"
    body = {
        "heaterProfiles": [{"id": "mine", "timeBase": 200, "temperatureTimeVectors": [[300, 4]] * 10}],
        "dutyCycleProfiles": [{"id": "duty_3_6", "numberScanningCycles": 3, "numberSleepingCycles": 6}],
        "sensorConfigurations": [{"sensorIndex": 2, "heaterProfile": "mine", "dutyCycleProfile": "duty_3_6"}],
    }
    path.write_text(json.dumps({"configBody": body}), encoding="utf-8-sig")
    layout = Bme688Settings(heater_profile=str(path), sensor_index=2).layout()
    assert (layout.heater_profile, layout.duty_cycle) == ("-".join(["300x4"] * 10) + "@200ms", "RDC-3-6")
    assert (
        Bme688Settings(heater_profile=str(path), sensor_index=2, duty_cycle="continuous").layout().duty_cycle
        == "RDC-1-0"
    )
    with pytest.raises(BadFile, match=r"sensor_index to one of \[2\]"):
        Bme688Settings(heater_profile=str(path)).layout()


@pytest.mark.parametrize(
    "content", ["", "[]", '{"configBody": 3}', '{"configBody": {}}', "[" * 100_000, " " * (2 << 20)], ids=len
)
def test_a_bad_bmeconfig_is_named(tmp_path, content):
    (tmp_path / "bad.bmeconfig").write_text(content)
    with pytest.raises(BadFile, match=r"bad\.bmeconfig"):
        Bme688Settings(heater_profile=str(tmp_path / "bad.bmeconfig")).layout()
