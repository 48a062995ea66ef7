import asyncio
import math
import tracemalloc
from contextlib import aclosing, asynccontextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from enose_drivers.builder import CYCLES
from enose_drivers.driver import Context
from enose_drivers.serial_lines import SerialLinesSettings
from enose_drivers.sim.terminal import Terminal
from enosed.config import build_driver
from support.columns import line_decoder
from support.sensors import failure, more, take

BOOT = (
    b"\xe0\x00\xfcets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"
    b"configsip: 0, SPIWP:0xee\r\nload:0x3fff0030,len:1344\r\nentry 0x400805f0\r\nSensors are ready\r\n"
)
SKETCH = "TimeStamp(ms), Temperature(deg C), Pressure(Pa), Humidity(%), Gas resistance(ohm), Status, Gas index\n"


def decode(text, size=4096, **settings):
    """Each row as a dictionary, and the counters."""
    decoder, driver = line_decoder(**settings)
    stream = text.encode() if isinstance(text, str) else text
    rows = [row for start in range(0, len(stream), size) for row in decoder.feed(stream[start : start + size], 0.0)]
    return [dict(zip(row.layout.columns, row.values.tolist(), strict=True)) for row in rows], driver.counters


def steps(numbers, form="{ms}, 25.00, 100000.00, 40.00, {ohm}, b0, {step}\n", **fields):
    return "".join(form.format(ms=1000 * n, ohm=5000 + n, step=n % 10, **fields) for n in numbers)


@pytest.mark.parametrize("size", [1, 7, 4096])
def test_boot_text_comments_and_cut_lines_are_skipped_and_counted(size):
    rows, counters = decode(
        BOOT + b"mq2,mq3\r\nWarming up, please wait\r\n1,2\r\n# a note\r\n3\r\n4,\r\n5,6\r\n7,8", size
    )
    assert rows == [{"mq2": 1, "mq3": 2}, {"mq2": 5, "mq3": 6}]
    assert counters == {"skipped_lines": 9}


@pytest.mark.parametrize("form", ["{},{}\n", "{}, {},\r\n", "{};{}\r", "{}\t{}\n", "{}  {}\n", '"{}","{}"\n'])
def test_separators_and_line_ends(form):
    assert decode("\ufeff" + form.format("mq2", "mq3") + form.format(1.5, -2e3))[0] == [{"mq2": 1.5, "mq3": -2000}]


def test_time_and_labels_are_no_channels_and_weather_gets_its_usual_names_and_units():
    rows, _ = decode("timestamp,temp,humd,pres,voc1,label\n52114,22.5,40,99.8,1.25,coffee\n")
    assert rows == [{"temperature": 22.5, "humidity": 40, "pressure": 998, "voc1": 1.25}]


def test_what_arduino_prints_for_a_failed_reading_is_missing():
    [_, row], _ = decode("a1,a2,a3,a4\n1,2,3,4\nnan,ovf,1e999,4\n")
    assert [math.isnan(value) for value in row.values()] == [True, True, True, False]


def test_configured_columns_and_a_prefix():
    rows, _ = decode("x,y,z\n1,2,3\nOSM,4,5,6\n", columns=["-", "mq2", "humidity"], prefix="OSM,")
    assert rows == [{"mq2": 5, "humidity": 6}]


@pytest.mark.parametrize("columns", [["a", "a"], ["time", "humidity"], ["a", " "], []])
def test_useless_columns_are_refused(columns):
    with pytest.raises(ValidationError):
        SerialLinesSettings(port="unused", columns=columns)


def test_without_a_header_columns_go_by_position_and_a_clock_is_left_out():
    assert decode(BOOT + b"1 2 3\n" * 3)[0] == [{"ch1": 1, "ch2": 2, "ch3": 3}] * 3
    assert decode("1000,7\n2001,7\n3001,7\n")[0] == [{"ch2": 7}] * 3


def test_a_message_does_not_rename_the_columns_but_a_new_header_does():
    rows, _ = decode("co,voc\n1,2\nERROR,timeout\n3,4\n5\n5\n5\nvoc,co\n5,6\n")
    assert rows == [{"co": 1, "voc": 2}, {"co": 3, "voc": 4}, {"co": 6, "voc": 5}]


@pytest.mark.parametrize(
    "text",
    [
        SKETCH + steps(range(30)),
        steps(range(30), "{ms} 25 100000 40 {ohm} {step}\n"),
        "step,gas_resistance,humidity,temp,pressure,millis\n" + steps(range(30), "{step},{ohm},40,25,1000,{ms}\n"),
    ],
    ids=["parallel_mode", "no header", "home-made"],
)
def test_heater_steps_become_cycles_and_a_part_cycle_never_does(text):
    rows, counters = decode("".join(line for line in text.splitlines(keepends=True) if "5014" not in line))
    assert [(row["gas_0"], row["gas_9"], row["pressure_3"]) for row in rows] == [(5000, 5009, 1000), (5020, 5029, 1000)]
    assert tuple(rows[0]) == CYCLES.columns
    assert counters == {"dropped_cycles": 1}


def test_one_sensor_of_the_kit_is_followed_and_its_dummy_conversions_are_not():
    form = "{ms},2,25,100000,40,1,{step},0,90,80,0,16\n{ms},2,25,100000,40,{ohm},{step},0,90,80,32,16\n"
    rows, _ = decode(steps(range(10), form + "{ms},3,25,100000,40,77,{step},0,90,80,32,16\n"), sensor_index=2)
    assert [[row[f"gas_{step}"] for step in range(10)] for row in rows] == [list(range(5000, 5010))]


def test_an_endless_line_takes_no_memory_and_its_tail_is_no_row():
    decoder, _ = line_decoder(columns=["a"])
    tracemalloc.start()
    assert not [row for _ in range(500) for row in decoder.feed(b"1" * 4096, 0)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200_000
    assert [row.values[0] for row in decoder.feed(b"2\n3\n", 0)] == [3]


pieces = ["1", "2.5", "nan", "98171", "b0", "mq2", "temp", "step", "status", "sensor", "time", "9" * 5000, "#", "²"]


@given(st.lists(st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=7).map(",".join), max_size=20))
def test_any_text_gives_well_formed_rows_however_it_is_cut(lines):
    text = "".join(f"{line}\n" * 3 for line in lines)
    whole, _ = decode(text, 1 << 20)
    assert repr(decode(text, 11)[0]) == repr(whole)
    assert all(row and not any(map(math.isinf, row.values())) for row in whole)


@asynccontextmanager
async def printing(board, lines):
    """A board that prints the same again and again."""

    async def repeat():
        while True:
            board.send(lines)
            await asyncio.sleep(0.01)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()


async def test_a_replugged_board_keeps_its_header(tmp_path):
    with Terminal(tmp_path / "board") as board:
        driver = build_driver(SerialLinesSettings(port=board.port, warmup_seconds=600), Context())
        async with aclosing(driver.readings()) as stream:
            async with printing(board, b"mq2,mq3\n123,4\n123,4\n"):
                before = await more(stream, 3)
            board.unplug()
            assert "has gone" in (await failure(stream, 10_000))[0]
        board.plug()
        async with printing(board, b"123,4\n"):
            after = await take(driver, 3)
    readings = before + after
    assert {reading.layout.columns for reading in readings} == {("mq2", "mq3")}
    assert {tuple(reading.values) for reading in readings} == {(123, 4)}
    assert sorted({reading.time for reading in readings}) == [reading.time for reading in readings]
    assert 0 < after[-1].warmup <= 600


def test_a_new_sketchs_header_replaces_the_remembered_one():
    decoder, _ = line_decoder(["mq2", "mq3"])
    assert [row.layout.columns for row in decoder.feed(b"alcohol,co\n1,2\n", 0)] == [("alcohol", "co")]


def test_a_line_that_was_joined_midway_is_no_row():
    decoder, _ = line_decoder(columns=["a", "b"])
    decoder.joined_midway()
    assert [list(row.values) for row in decoder.feed(b"3,4\n123,4\n", 0)] == [[123, 4]]


@pytest.mark.parametrize(
    ("lines", "said"), [(b"", "prints nothing"), (b"\xfe\x80", "`baud`"), (b"Ready?\n", "not rows")]
)
async def test_a_board_that_gives_no_reading_is_explained(tmp_path, lines, said):
    with Terminal(tmp_path / "board") as board:
        driver = build_driver(SerialLinesSettings(port=board.port, timeout_seconds=0.3), Context())
        async with printing(board, lines):
            for _ in range(30):  # a busy machine may not get to print in time
                if said in (message := (await failure(driver.readings()))[0]):
                    break
    assert said in message
