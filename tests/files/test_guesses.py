"""Tables whose names do not say what their columns hold."""

import numpy as np
import pytest

from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.files import NothingToRead, read_recording
from support.bosch_files import ohms, scans

ROWS = range(40)


def noisy(n, level=300):
    return level + n * 7 % 5


def test_a_count_or_a_code_is_no_channel_unless_its_name_says_so(read):
    rows = [(n, 500 + n, noisy(n), n // 30, 0, 2 + n % 2) for n in ROWS]
    contents = read("time,lfd,MQ2,rotten,Benzene,Bier", rows)
    assert contents.streams[0].recording.layout.gas == ("MQ2", "Benzene", "Bier")
    assert [loss.split("'")[1] for loss in contents.warnings] == ["lfd", "rotten"]
    assert read("time,lfd,MQ2,rotten,Benzene,Bier", rows, channels=("rotten",)).warnings == []


def test_in_a_recording_every_other_column_stays_a_channel_however_it_is_saved(tmp_path):
    (tmp_path / "a.csv").write_text("time;MQ2;left\n" + "".join(f"{n};{noisy(n)};0\n" for n in ROWS))
    assert read_recording(tmp_path / "a.csv").layout.gas == ("MQ2", "left")


def test_a_heater_step_is_known_by_its_values_and_a_stage_is_none(read):
    (stream,) = read("ms,gi,R", [row[1:4] for row in scans(3, sensors=1)]).streams
    assert stream.recording.values[:, :10].tolist() == [ohms(0, n) for n in range(3)]
    (stream,) = read("time,step,MQ2", [(n, n // 10 % 3, noisy(n)) for n in ROWS]).streams
    assert (stream.recording.layout.gas, len(stream.recording)) == (("MQ2",), 40)


def test_a_sketch_with_a_label_added_is_read_by_its_header(read):
    header = "TimeStamp(ms), Temperature(deg C), Pressure(Pa), Humidity(%), Gas resistance(ohm), Gas index, Label"
    (stream,) = read(header, [(row[1], 25, 100100, 40, row[3], row[2], 4) for row in scans(2, sensors=1)]).streams
    assert (len(stream.recording), stream.tags[0].label) == (2, "4")


def test_a_resistance_of_zero_is_missing(read):
    cycles = [ohms(0, 0), [0, *ohms(0, 1)[1:]], ohms(0, 2)]
    for header, rows in ((",".join(f"R{n}" for n in range(1, 11)), cycles), ("", [cycle * 2 for cycle in cycles])):
        recording = read(header, rows, rate=1).streams[0].recording
        assert recording.layout.gas == GAS_COLUMNS
        assert np.isnan(recording.values[len(recording) // 2, :2]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("row", "gas", "gap"),
    [
        (lambda n: (11000 * n, *ohms(0, n), "tea"), GAS_COLUMNS, 11),
        (lambda n: (70000 + 500 * n, *[noisy(n, 2000)] * 9), tuple(f"ch{n}" for n in range(2, 11)), 0.5),
        (lambda n: (n, 500 * n, noisy(n)), ("ch3",), 0.5),
        (lambda n: (noisy(n), 500 * n), ("ch1",), 0.5),
        (lambda n: (n, 500 * n, 25.5, 100125, 40.5, noisy(n), "0xb0"), ("Gas resistance(ohm)",), 0.5),
    ],
)
def test_a_headerless_clock_is_no_channel(read, row, gas, gap):
    recording = read("", map(row, ROWS)).streams[0].recording
    assert (recording.layout.gas, recording.times[1] - recording.times[0]) == (gas, gap)


def test_headerless_weather_is_no_channel_even_if_it_swings_or_has_failed(read):
    for weather in (lambda n: f"{12 + n % 14:.2f} {34 + n % 8:.2f}", lambda n: "NaN NaN"):
        contents = read("", [f"{weather(n)} {noisy(n)}.12345 59.52150 181.33930" for n in ROWS], rate=1)
        assert contents.streams[0].recording.layout.columns == ("ch3", "ch4", "ch5")
        assert "left out: column 1, column 2" in contents.notes


def test_a_header_of_numbers_is_no_reading(read):
    assert len(read("0,1,2", [[noisy(n)] * 3 for n in ROWS], rate=1).streams[0].recording) == 40


@pytest.mark.parametrize(
    ("header", "line", "gas"),
    [
        ("", "10:00:{s:02}.123 -> {a},400", ("ch1", "ch2")),
        ("09:59:59.000 -> MQ2 MQ3", "10:00:{s:02}.123 -> {a} 400", ("MQ2", "MQ3")),
        ("", "[2026-01-01 10:00:{s:02}.123] {a},400", ("ch1", "ch2")),
        ("", "2026-01-01 10:00:{s:02} MQ2 Value: {a} | MQ3 (ppm): 4.0e2 | label=tea", ("MQ2 Value", "MQ3 (ppm)")),
        ("time,MQ2,MQ3,notes", "{s},{a},400,mode=2", ("MQ2", "MQ3")),
    ],
)
def test_a_terminals_stamp_is_the_time(read, header, line, gas):
    (stream,) = read(header, [line.format(s=2 * n, a=noisy(n)) for n in range(20)]).streams
    recording = stream.recording
    assert (recording.layout.gas, recording.values[0].tolist(), recording.times[-1]) == (gas, [300, 400], 38)
    assert stream.tags[0].label == ("tea" if "label" in line else None)


def test_weather_follows_a_row_of_units_and_is_doubted_if_unlikely(read):
    contents = read("time,temp,pressure,MQ2", ["s,°F,,V", "0,77,29.9,3", "1,77,29.9,3"])
    assert contents.streams[0].recording.values[0, 0] == 25
    assert contents.warnings == ["pressure is about 29.9, hardly hPa; --ignore leaves it out"]


def test_a_status_in_words_may_be_the_label(read):
    assert read("time,MQ2,Status", ["0,1,Fresh", "1,2,Spoiled"]).text_columns == ["Status"]
    assert read("time,MQ2,Status", ["0,1,b0", "1,2,a0"]).text_columns == []


def test_other_shapes_are_named(read):
    with pytest.raises(NothingToRead, match="trained model"):
        read("", [[255] * 2000])
