import json

import pytest

from enose_drivers.files import NothingToRead, Options, read_file
from enose_drivers.files.bosch import lenient_json
from enose_drivers.reading import Layout
from support import bosch_files as bosch
from support.bosch_files import NOON, ohms, scans


def gas(path):
    return [stream.recording.values[:, :10].tolist() for stream in read_file(path).streams]


def cycles(numbers, sensors=2):
    return [[ohms(sensor, cycle) for cycle in numbers] for sensor in range(sensors)]


def labels(stream):
    return [stream.tags[code].label for code in stream.codes]


@pytest.mark.parametrize("keys", [bosch.NEW_KEYS, bosch.OLD_KEYS, bosch.NEW_KEYS[::-1]])
@pytest.mark.parametrize("layout", [{}, {"indent": "\t"}, {"sort_keys": True}])
def test_raw_data_is_read_by_key(tmp_path, keys, layout):
    rows = [row._replace(pressure=100125, scanning_enabled=row[2] < 9) for row in scans(4, clock=NOON)[6:-3]]
    path = bosch.raw_data(tmp_path / "a.bmerawdata", rows, keys, **layout)
    contents = read_file(path)
    second = contents.streams[1]
    assert gas(path) == cycles([1, 2])
    assert second.recording.layout == Layout(second.recording.layout.columns, "bme688", "HP-354", "RDC-1-0")
    assert (second.sensor, second.chip, second.recording.times[0]) == ("1", "7001", 16.481)
    assert (second.recording.start, second.recording.values[0, 12]) == ("2026-01-01T12:00:16+00:00", 1001.25)
    assert contents.warnings == ["4 cycle(s) skipped, whose steps are cut off, missing or invalid"]


@pytest.mark.parametrize("block", [1, 2, 3, 7, 64])
def test_rows_may_straddle_blocks(tmp_path, monkeypatch, block):
    monkeypatch.setattr(lenient_json, "_BLOCK", block)
    path = bosch.raw_data(tmp_path / "a.bmerawdata", scans(1), sort_keys=True)
    assert (gas(path), read_file(path).warnings) == (cycles([0]), [])


@pytest.mark.parametrize("clock", [0, 86_400])
def test_an_unset_clock_gives_no_date(tmp_path, clock):
    contents = read_file(bosch.raw_data(tmp_path / "a.bmerawdata", scans(1, clock=clock)))
    assert contents.streams[0].recording.start is None


@pytest.mark.parametrize(("lost", "whole"), [(15, [0, 3, 4, 5]), (5, [2, 3, 4, 5])])
@pytest.mark.parametrize("flagged", [0, 1])
def test_a_stitched_cycle_is_dropped(tmp_path, lost, whole, flagged):
    rows = scans(6, sensors=1)
    rows[lost : lost + 11] = [rows[lost + 10]._replace(error_code=flagged)]
    assert gas(bosch.raw_data(tmp_path / "a.bmerawdata", rows)) == cycles(whole, 1)


def test_a_failed_or_torn_row_costs_one_cycle(tmp_path):
    rows = scans(5, sensors=1)
    rows[3], rows[44] = rows[3]._replace(error_code=-10), rows[44]._replace(error_code=2)
    path = bosch.raw_data(tmp_path / "a.bmerawdata", rows)
    path.write_text(path.read_text().replace("500002.0", "50\0\0"))
    assert gas(path) == cycles([1, 3, 4], 1)


@pytest.mark.parametrize("make", [bosch.raw_data, bosch.udf, lambda *args: bosch.specimen(*args, "tea")])
def test_a_cut_file_gives_its_whole_cycles(tmp_path, make):
    path = make(tmp_path / ("a.udf" if make is bosch.udf else "a.json"), scans(3, sensors=1))
    data = path.read_bytes()
    for short in range(12, 400, 17):
        path.write_bytes(data[:-short])
        assert gas(path) == cycles([0, 1], 1)
        assert "cut off" in read_file(path).warnings[0]


@pytest.mark.parametrize("suffix", [".bmelabelinfo", ".labelinfo"])
def test_tags_take_their_last_name(tmp_path, suffix):
    rows = scans(4, sensors=1, tag=[0, 1001, 1002, 1].__getitem__)
    rows[5] = rows[5]._replace(label_tag=1001)
    stem = "2026_01_01_12_0{}_Board_AB_PowerOnOff_1_abcdefgh12345678_File_1"
    bosch.label_file(
        tmp_path / (stem.format(1) + suffix),
        (1001, "Specimen 1001", " "),
        (1001, "coffee {beans} ", "in a jar"),
        (1002, "Specimen 1002", "tea"),
    )
    (stream,) = read_file(bosch.raw_data(tmp_path / f"{stem.format(0)}.bmerawdata", rows)).streams
    assert labels(stream) == ["Initial", "coffee {beans}", "tea", "Button 1"]
    assert [tag.unset for tag in stream.tags] == [True, False, False, False]


def test_a_udf_takes_its_profile_from_beside_it_or_from_an_option(tmp_path):
    path = bosch.udf(tmp_path / "a.udf", scans(2), untimed={3, 20})
    assert gas(path) == cycles([0, 1])
    (tmp_path / "card").mkdir()
    setup = tmp_path / "card/board.bmeconfig"
    setup.write_text(json.dumps(bosch.configuration(["HP-354"] * 2)))

    def profile(**options):
        return read_file(path, Options(**options)).streams[1].recording.layout.heater_profile

    assert (profile(), profile(heater_profile=str(setup))) == (None, "HP-354")
    setup.rename(tmp_path / setup.name)
    assert profile(heater_profile="HP-501") == "HP-354"


def test_a_specimen(tmp_path):
    path = bosch.specimen(tmp_path / "a.bmespecimen", scans(3)[:-2], "Ethanol 4 ")
    stream = read_file(path).streams[1]
    assert (gas(path), labels(stream)) == (cycles([0, 1]), ["Ethanol 4"] * 2)
    assert (stream.sensor, stream.recording.layout.duty_cycle) == ("1", "RDC-5-10")


def test_a_project_counts_each_cycle_once(tmp_path):
    rows = scans(4, sensors=1, profile="HP-324")
    tea = [("tea", 20_000, 90_000, None), ("copy of tea", 20_000, 90_000, "uuid")]
    path = bosch.project(
        tmp_path / "project.db",
        ("A", "HP-324", rows, tea),
        ("B", "HP-354", rows, [("orphan", 0, 10**6, "uuid"), ("orphan", 0, 10**6, "uuid")]),
        ("Mint", "HP-324", rows, []),
    )
    contents = read_file(path)
    assert {stream.name: labels(stream) for stream in contents.streams} == {
        "1 A/0": [None, "tea", "tea", None],
        "2 B/0": ["orphan"] * 4,
        "3 Mint/0": ["Mint"] * 4,
    }
    assert {stream.recording.layout.heater_profile for stream in contents.streams} == {"HP-324"}
    assert "2 B states HP-354, but is timed like another" in contents.warnings[0]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda path: bosch.raw_data(path, scans(1)[:8]), "no row has step 4, 5"),
        (lambda path: bosch.specimen(path, [], "tea"), "no rows of measurements"),
        (bosch.project, "no recordings"),
        (lambda path: path.write_text(json.dumps(bosch.configuration(["HP-354"]))), "no measurements"),
        (lambda path: path.write_text('{"name": 3}'), "no list of readings"),
        (lambda path: path.write_bytes(b"\x89PNG\r\n" + bytes(range(256)) * 9), "neither text"),
        (lambda path: path.write_text("Dear all,\nsee you at 5, or 6.\nThanks\n"), "no readings"),
    ],
)
def test_a_file_without_a_cycle_says_why(tmp_path, make, why):
    make(tmp_path / "file")
    with pytest.raises(NothingToRead, match=why):
        read_file(tmp_path / "file")


def test_rows_that_do_not_fit_their_columns_are_not_called_absent(tmp_path):
    path = bosch.raw_data(tmp_path / "a.bmerawdata", scans(1))
    path.write_text(path.read_text().replace('"dataColumns": [', '"dataColumns": [{"key": "extra"}, '))
    with pytest.raises(NothingToRead, match="no row of 14 numbers"):
        read_file(path)
