from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest

from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.errors import BadFile
from enose_drivers.files import Options, read_file
from enose_drivers.schema.names import CHEMPRO
from support.bosch_files import ohms, scans


def only(contents):
    (stream,) = contents.streams
    return stream.recording


@pytest.mark.parametrize(
    ("name", "cells", "gap", "start"),
    [
        ("millis", [5000, 5250, 5500], 0.25, None),
        ("Time (ms)", [0, 20, 40], 0.02, None),
        ("t", [0, 0.5, 1], 0.5, None),
        ("Minute", [1, 2, 3], 60, None),
        ("timestamp", [11942236, 11942486, 11942736], 0.25, None),
        ("timestamp", [1767268800, 1767268802, 1767268804], 2, "2026-01-01T12:00:00+00:00"),
        ("timestamp", [1767268800000, 1767268800050, 1767268800100], 0.05, "2026-01-01T12:00:00+00:00"),
        ("Date", [46023.5, 46023.500694444, 46023.501388889], 60, "2026-01-01T12:00:00"),
        ("when", [f"2026-01-01T12:00:0{n}.5-05:30" for n in (2, 4, 6)], 2, "2026-01-01T12:00:02-05:30"),
        ("time", ["23:59:58", "23:59:59", "00:00:00"], 1, None),
        ("time", ["00:01.5", "00:02.0", "00:02.5"], 0.5, None),
        ("time", [f"13/01/2026 1:0{n}:00 PM" for n in range(3)], 60, "2026-01-13T13:00:00"),
        ("time", [f"01.02.2026 10:0{n}" for n in range(3)], 60, "2026-02-01T10:00:00"),
        ("time", [f"Mon Feb 2 10:00:0{n} 2026" for n in range(3)], 1, "2026-02-02T10:00:00"),
        ("date,time", [f"2026/02/01,10:00:0{n}" for n in range(3)], 1, "2026-02-01T10:00:00"),
        ("Real_Time,Timestamp_ms", [f"2026-02-01 10:00:00,{n}00" for n in (1, 2, 3)], 0.1, "2026-02-01T10:00:00"),
        ("time", [f"2026-02-01 10:00:0{n // 2}" for n in range(6)], 0.5, "2026-02-01T10:00:00"),
        ("millis", [5000, 6000, 7000, 8000, 100, 1100], 1, None),
        ("seconds", [6, 4, 2, 0], 2, None),
        ("when", ["2026/1/2 9:0:58", "2026/1/2 9:1:0", "2026/1/2 9:1:2"], 2, "2026-01-02T09:00:58"),
        ("timestamp", [20260102095950, 20260102100000, 20260102100010], 10, "2026-01-02T09:59:50"),
        ("hour,minute,second", ["9,59,0", "10,0,0", "10,1,0"], 60, None),
        ("Stempel", [1767268800000 + 500 * n for n in range(8)], 0.5, "2026-01-01T12:00:00+00:00"),
    ],
)
def test_time_becomes_seconds(read, name, cells, gap, start):
    recording = only(read(f"{name},MQ2,MQ3", [(cell, 200, 300) for cell in cells]))
    assert np.diff(recording.times) == pytest.approx([gap] * (len(cells) - 1), abs=1e-3)
    assert (recording.start, recording.layout.columns) == (start, ("MQ2", "MQ3"))


@pytest.mark.parametrize(
    ("header", "rows", "option", "value", "gap"),
    [
        ("a,b", ["1,2", "3,4"], "rate", 4, 0.25),
        ("time,a", ["0,1", "1000,2"], "time_unit", "ms", 1),
        ("timestamp,a", ["0,1", "600,2"], "time_unit", "s", 600),
        ("time,a", ["00:01,1", "00:02,2"], "time_unit", "min", 60),
        ("time,a", ["01/02/2026 10:00:00,1", "02/02/2026 9:00:00,2"], "date_order", "dmy", 23 * 3600),
        ("time\ta", ["1,000\t1", "1,500\t2"], "decimal", ",", 0.5),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(read, header, rows, option, value, gap):
    with pytest.raises(BadFile, match=f"--{option.replace('_', '-')}"):
        read(header, rows)
    assert np.diff(only(read(header, rows, **{option: value})).times).tolist() == [gap]


def test_answers_indices_and_weather_never_become_gas(read):
    header = "Unnamed: 0,Minute,id,TVC,Label,Temp (°F),RH,pres,Altitude,NO,voc_index,Sensor1,Sensor1_log,notes"
    contents = read(header, [(n, n, 7, 2.5, 1 + n // 2, 77, 40, 101.3, 12, 5, 100, 300, 5.7, "") for n in range(4)])
    recording = only(contents)
    assert recording.layout.gas == ("NO", "voc_index", "Sensor1")
    assert dict(zip(recording.layout.columns, recording.values[0], strict=True)).items() >= {
        ("temperature", 25),
        ("humidity", 40),
        ("pressure", 1013),
    }
    assert [tag.label for tag in contents.streams[0].tags] == ["1", "2"]
    assert "left out: Unnamed: 0, id, TVC, Altitude, Sensor1_log (derived), notes" in contents.notes


def test_options_overrule_names(read):
    roles = {"x": "time", "Label": "freshness", "what": "label"}
    contents = read(
        "x,Label,what,Score,b,c", [(n, 3, "beef", 4, 5, 6) for n in (0, 2)], roles=roles, channels=("score", "c")
    )
    assert (only(contents).layout.gas, only(contents).times.tolist()) == (("Score", "c"), [0, 2])
    assert contents.streams[0].tags[0][:3] == ("beef", None, "3")
    with pytest.raises(BadFile, match=r"no column 'z'\. It has time, a"):
        read("time,a", ["0,1"], ignore=("z",))


def test_a_chempro_table_gives_its_14_channels(read):
    header = ["time", *(f"IMS_{kind}{n}" for kind in ("abs", "rel") for n in range(1, 17)), "MOS1"]
    recording = only(read(",".join(header), [range(34), range(1, 35)]))
    assert (recording.layout.gas, recording.layout.kind) == (CHEMPRO, "chempro")
    assert recording.values[0].tolist() == [*range(1, 8), *range(9, 16)]


def test_ten_resistances_are_a_cycle_but_eight_are_an_array(read):
    recording = only(read(",".join(f"R{n}" for n in range(10, 0, -1)), [ohms(0, 0)[::-1]] * 2, rate=1))
    assert recording.values[0, [recording.layout.columns.index(name) for name in GAS_COLUMNS]].tolist() == ohms(0, 0)
    assert only(read(",".join(f"R{n}" for n in range(1, 9)), [range(8)] * 2, rate=1)).layout.gas[0] == "R1"


def test_a_headerless_line_can_hold_several_cycles(read):
    recording = only(read("", [ohms(0, n) + ohms(0, n + 1) for n in (0, 2)], heater_profile="HP-354"))
    assert recording.values.tolist() == [ohms(0, n) for n in range(4)]
    assert (recording.times[1], recording.layout.heater_profile) == (10.78, "HP-354")


def test_headerless_columns_are_named_by_place_unless_one_is_in_doubt(read):
    recording = only(read("", [(500 * n, "NaN", 300 + n % 3, 700, "tea") for n in range(6)], "\t"))
    assert (recording.layout.columns, recording.times[1]) == (("ch3", "ch4"), 0.5)
    rows = [(45.5, 22.5, 300 + n % 3) for n in range(6)]
    with pytest.raises(BadFile, match=r"temperature and humidity.*--columns"):
        read("", rows, " ", rate=1)
    assert only(read("", rows, " ", rate=1, columns=("humidity", "-", "MQ3"))).layout.columns == ("humidity", "MQ3")


def test_a_terminal_capture_loses_only_its_noise(read):
    rows = [f"OSM,{1000 * n},{200 + n}.50,300.25" for n in range(8)]
    noise = ["ets Jul 29 2019 12:21:46", "load:0x3fff0030,len:1344", "OSM,millis,MQ2,MQ3"]
    contents = read("", [*noise, *rows[:3], 'OSM,30"OSM,4000,1,2', *noise, "OSM,1,2\x1b,x", *rows[3:]])
    assert only(contents).values[:, 0].tolist() == [200.5 + n for n in range(8)]
    assert "line 7 has 5 cells" in contents.warnings[0]


@pytest.mark.parametrize(("last", "rows"), [("4,12.2", 4), ("4,1", 4), ("4,", 4), ("4", 4), ("4,9.25", 5)])
def test_a_cut_last_line_is_not_misread(tmp_path, last, rows):
    (tmp_path / "a.csv").write_text("time,a\n0,12.25\n1,12.50\n2,13.00\n3,12.75\n" + last)
    assert len(only(read_file(tmp_path / "a.csv"))) == rows


SKETCHES = {
    "nicla": ("", "{ms} 25.50 100125.00 40.50 {ohm:.2f} {step}"),
    "parallel_mode": ("", "{ms}, 25.50, 100125.00, 40.50, {ohm:.2f}, b0, {step}"),
    "serial monitor": ("", "12:00:01.123 -> {ms}, 25.50, 100125.00, 40.50, {ohm:.2f}, b0, {step}"),
    "through a spreadsheet": (
        "TimeStamp(ms);Temperature(deg C);Pressure(Pa);Humidity(%);Gas resistance(ohm);Status;Gas index",
        "{ms};25,5;100125;40,5;{ohm:.0f};b0;{step}",
    ),
    "own header": (
        "; index, ms, temperature, humidity, pressure, gas, gas_log",
        "{step},{ms},25.5,40.5,100125,{ohm},9.1,;",
    ),
}


@pytest.mark.parametrize("sketch", SKETCHES)
def test_a_row_for_each_heater_step(read, sketch):
    header, line = SKETCHES[sketch]
    rows = scans(3, sensors=1)
    del rows[14]
    recording = only(read(header, [line.format(ms=row[1], step=row[2], ohm=row[3]) for row in rows[:1] + rows]))
    assert recording.values[:, :13].tolist() == [[*ohms(0, n), 25.5, 40.5, 1001.25] for n in (0, 2)]
    assert recording.times.tolist() == [5.7, 27.26]


@pytest.mark.parametrize(
    ("line", "gas"),
    [
        ("{ms}, 25.50, 100125.00, 40.50, {ohm}, b0", "Gas resistance(ohm)"),
        ("ms:{ms},Temp_DHT22:25.5,MQ2:{ohm}", "MQ2"),
        ("millis = {ms}\tMQ-2: {ohm} | temp: 25.5 C", "MQ-2"),
    ],
)
def test_lines_that_name_themselves(read, line, gas):
    recording = only(read("Starting...", [line.format(ms=500 * n, ohm=9000 + n * n) for n in range(5)]))
    last = dict(zip(recording.layout.columns, recording.values[-1], strict=True))
    assert (recording.layout.gas, last[gas], last["temperature"], recording.times[-1]) == ((gas,), 9016, 25.5, 2)


def test_invalid_conversions_are_left_out(read):
    rows = [(row[1], row[0], row[3] * valid + 5, row[2], 32 * valid) for row in scans(2) for valid in (0, 1)]
    contents = read("ms,Sensor Index,Gas Resistance(ohm),Gas Index,Gas Valid", rows)
    assert [(stream.recording.values[1, :10] - 5).tolist() for stream in contents.streams] == [ohms(0, 1), ohms(1, 1)]


def test_a_wide_log_has_columns_for_each_sensor(read):
    header = "Timestamp_ms,Label_Tag," + ",".join(f"Sensor{n}_GasResistance_ohm,Sensor{n}_GasIndex" for n in (1, 2))
    rows = scans(2, tag=lambda cycle: cycle + 1)
    contents = read(header, [(a[1], a[4], a[3], a[2], b[3], b[2]) for a, b in zip(rows[::2], rows[1::2], strict=True)])
    assert {s.sensor: s.recording.values[1, :10].tolist() for s in contents.streams} == {
        "1": ohms(0, 1),
        "2": ohms(1, 1),
    }
    assert [tag.label for tag in contents.streams[0].tags] == ["tag 1", "tag 2"]


def test_each_sheet_of_a_workbook_is_a_session(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes, version 2"])
    for name in ("rib", "shin"):
        sheet = book.create_sheet(name)
        for row in (["Beef in a jar"], [], [None, "Time", "MQ2", "MQ3"]):
            sheet.append(row)
        for n in range(3):
            sheet.append([None, datetime(2026, 1, 1, 23, 59) + timedelta(minutes=n), 1.234, None if n == 1 else 7])
    book.save(tmp_path / "a.xlsx")
    contents = read_file(tmp_path / "a.xlsx")
    assert [stream.name for stream in contents.streams] == ["rib", "shin"]
    recording = only(read_file(tmp_path / "a.xlsx", Options(sheet="shin")))
    assert (recording.times.tolist(), recording.start) == ([0, 60, 120], "2026-01-01T23:59:00")
    np.testing.assert_array_equal(recording.values, [[1.234, 7], [1.234, np.nan], [1.234, 7]])
