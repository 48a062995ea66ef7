import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_drivers.bosch.cycles import COLUMNS, CycleAssembler
from enose_drivers.bosch.lines import HeaterStep, is_header, parse_line
from enose_drivers.bosch.profiles import DEFAULT_PROFILE, STANDARD_PROFILES, DutyCycle, HeaterProfile


def rows(numbers):
    """Steps by their running number, which is also their time and one less than their resistance."""
    return [(number, number % 10, number + 1.0, 20.0 + number % 10, 40.0, 100_210.41) for number in numbers]


def assemble(steps, profile=None):
    assembler = CycleAssembler(profile)
    return [cycle for step in steps if (cycle := assembler.add(*step))]


def test_profiles_have_one_name_however_they_are_spelt():
    assert {HeaterProfile.named(name) for name in ("HP-354", "heater_354", "hp354")} == {DEFAULT_PROFILE}
    assert HeaterProfile.of([list(step) for step in DEFAULT_PROFILE.steps], 140.0).name == "HP-354"
    custom = HeaterProfile(DEFAULT_PROFILE.steps, 150)
    assert HeaterProfile.named(custom.name) == custom
    assert [STANDARD_PROFILES[name].seconds for name in ("HP-354", "HP-332", "HP-001")] == [10.78, 112, 600.6]
    assert [DutyCycle.named(name).name for name in ("duty_1", "duty_5_10", "RDC-3-0")] == [
        "RDC-1-0",
        "RDC-5-10",
        "RDC-1-0",
    ]


def test_a_cycle_holds_every_step_with_pressure_in_hpa():
    [cycle] = assemble([(*row, f"tag {row[0]}") for row in rows(range(7, 23))])
    values = dict(zip(COLUMNS, cycle.values, strict=True))
    assert (cycle.time, cycle.tag) == (10, "tag 10")
    assert [values[name] for name in ("gas_3", "temperature", "temperature_9", "pressure_4")] == [14, 20, 29, 1002.1041]


def test_repeated_rows_and_missing_times_do_no_harm():
    assert len(assemble([row for row in rows(range(20)) for _ in range(2)])) == 2
    assert len(assemble([(math.nan, *row[1:]) for row in rows(range(20))])) == 2


@pytest.mark.parametrize("damage", [(5, 11, 6.0), (5, 5, 0.0), (5, 5, math.nan), (0, 5, 6.0)])
def test_a_bad_step_spoils_its_cycle_only(damage):
    steps = rows(range(20))
    steps[5] = (*damage, *steps[5][3:])
    assert [cycle.time for cycle in assemble(steps)] == [10]


def test_a_stitched_cycle_is_known_from_the_cycles_before():
    assert [cycle.time for cycle in assemble(rows([*range(15), *range(25, 40)]))] == [0, 30]


@given(st.sets(st.integers(0, 59), max_size=12), st.integers(0, 60), st.sampled_from([0, 10, 20]))
def test_exactly_the_whole_cycles_come_out(lost, gap_start, gap):
    lost |= set(range(gap_start, gap_start + gap))
    cycles = assemble(rows(number for number in range(60) if number not in lost), HeaterProfile(((300, 1),) * 10, 1000))
    whole = [start for start in range(0, 60, 10) if not lost & set(range(start, start + 10))]
    assert [list(cycle.values[:10]) for cycle in cycles] == [list(range(start + 1, start + 11)) for start in whole]


@pytest.mark.parametrize(
    ("line", "sensor", "usable"),
    [
        ("2423, 31.17, 98171.63, 53.36, 617611.56, b0, 1\r\n", 0, True),
        ("2423, 31.17, 98171.63, 53.36, 617611.56, 176, 1", 0, True),
        ("2423, 31.17, 98171.63, 53.36, 617611.56, 160, 1", 0, False),
        ("7, 2423, 31.17, 98171.63, 53.36, 617611.56, 0xb0, 1, 6", 0, True),
        ("2423,5,31.17,98171.63,53.36,617611.56,1,6,90,80,32,16", 5, True),
        ("2423,5,31.17,98171.63,53.36,617611.56,1,6,90,80,0,16", 5, False),
        ("2423 31.17 98171.63 53.36 617611.56 1", 0, True),
    ],
)
def test_each_sketch(line, sensor, usable):
    assert parse_line(line) == HeaterStep(2.423, 1, 617611.56, 31.17, 53.36, 98171.63, sensor, usable)


@pytest.mark.parametrize(
    "line", ["", "1 2 3 4 5 6", "2423 31.17 98171.63 53.36 617611.56", "2423 31.17 98171.63 53.36 nan 1"]
)
def test_other_lines_are_no_steps(line):
    assert parse_line(line) is None


def test_only_sketches_with_steps_have_a_header():
    forced = "TimeStamp(ms), Temperature(deg C), Pressure(Pa), Humidity(%), Gas resistance(ohm), Status"
    assert is_header(f"{forced}, Gas index")
    assert not is_header(forced)


@given(st.lists(st.sampled_from(["1", "98171", "b0", "nan", "-3", "9" * 400]) | st.text(max_size=4), max_size=13))
def test_any_line_is_a_possible_step_or_none(cells):
    step = parse_line(",".join(cells))
    assert step is None or all(map(math.isfinite, step))
