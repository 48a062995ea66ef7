import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from enose_drivers.errors import BadFile
from enose_drivers.files import RecordingWriter, read_recording, write_recording
from enose_drivers.reading import Layout, Recording

FIRST_VERSION = Path(__file__).parents[1] / "fixtures/dataset-v1/coffee/morning.csv"
PLAIN = "time,gas_0,IMS_abs1,humidity\n0,1500.5,-2.25,40\n1,1250,,41.5\n2,1100.75,-3.5,42\n"
VALUES = [[1500.5, -2.25, 40], [1250, np.nan, 41.5], [1100.75, -3.5, 42]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("recordings") / "a.csv"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recording(path)

    return read


def written(recording):
    write_recording(text := io.StringIO(), recording)
    return text.getvalue()


def test_the_first_version_opens():
    recording = read_recording(FIRST_VERSION)
    assert recording.layout == Layout(("gas_0", "gas_1", "temperature"), "bme688", "HP-354", "RDC-1-0")
    assert (recording.start, recording.baseline) == ("2026-01-01T08:00:00+01:00", {"gas_0": 120000.5, "gas_1": 4.1e6})
    assert [reading.warmup for reading in recording] == pytest.approx([15, 4.22, 0])
    np.testing.assert_array_equal(recording.values[1], [90500.25, np.nan, 21.5])


def test_a_newer_version_is_refused(read):
    with pytest.raises(BadFile, match=r"format 2.*Update enosed"):
        read("# enosed_recording: 2\n" + PLAIN)


@given(arrays(np.float64, st.tuples(st.integers(1, 6), st.just(4))), st.booleans())
def test_values_and_odd_names_round_trip(read, values, windows):
    layout = Layout(("=sum", 'a,"b"', "label", "temp"), "bme688", "320x5-100x2@140ms")
    times = np.arange(len(values)) * 1000.1
    text = written(Recording(layout, times, values, None, np.inf, {"=sum": 1e-7, 'a,"b"': -2.0}))
    back = read("\ufeff" + text.replace("\n", "\r\n") if windows else text)
    assert (back.layout, back.warmup, back.baseline) == (layout, np.inf, {"=sum": 1e-7, 'a,"b"': -2.0})
    np.testing.assert_array_equal(back.values, values)
    np.testing.assert_array_equal(back.times, times)


@pytest.mark.parametrize("zeros", [b"", b"\0" * 40], ids=["short", "zero-filled"])
def test_a_recording_cut_anywhere_gives_its_whole_rows_only(read, zeros):
    whole = Recording(Layout(("a", "b")), np.arange(4.0), np.array([[1.5, 1234.0], [2, 7], [3, 98765.25], [4, 1e-7]]))
    writer = RecordingWriter(text := io.StringIO(), whole.layout)
    begin = text.tell()
    for reading in whole:
        writer.write(reading)
    data = text.getvalue().encode()
    for end in range(data.index(b"\n", begin) + 1, len(data)):
        rows = data[begin:end].count(b"\n")
        np.testing.assert_array_equal(read(data[:end] + zeros).values, whole.values[:rows])


def test_an_editor_may_drop_the_last_line_end_of_a_finished_recording(read):
    assert len(read(written(read(PLAIN)).rstrip())) == len(read(PLAIN.rstrip())) == 3


SAVED_AS = {
    "german": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "title": lambda text: ("Café, day 2,,\n,,,\n" + text).encode("cp1252"),
    "blank and comment rows": lambda text: text.replace("\n1,", "\n\n# lid on, 3 min\n,,,\n  \n1,") + ",,,\n\n",
    "letter case": str.upper,
    "spaces": lambda text: text.replace(",", " , "),
    "reordered": lambda text: "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines()),
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "thousands": lambda text: text.replace("1500.5", '"1,500.5"').replace("1250", '"1,250"'),
    "accounting": lambda text: text.replace("-2.25", "(2.25)").replace("-3.5", "3.5-"),
    "units and totals": lambda text: text.replace("\n", "\ns,ohm,pA,%\n", 1) + "Total,1,2,3\n",
    "notes": lambda text: text.replace("\n", ",\n").replace("humidity,", "humidity,who").replace("42,", "42,me"),
    "numpy": lambda text: "# " + text,
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_recording_reads_the_same_however_it_was_saved(read, how):
    recording = read(SAVED_AS[how](PLAIN))
    order = [recording.layout.columns.index(name) for name in ("gas_0", "IMS_abs1", "humidity")]
    assert (len(recording.layout.columns), recording.times.tolist()) == (3, [0, 1, 2])
    np.testing.assert_array_equal(recording.values[:, order], VALUES)


def test_the_preamble_survives_a_spreadsheet(read):
    lines = FIRST_VERSION.read_text().replace(",", ";").replace(".", ",").splitlines()
    saved, original = (
        read("".join(line + ";;;" * (line[0] == "#") + "\r\n" for line in lines)),
        read_recording(FIRST_VERSION),
    )
    assert written(saved) == written(original)


def test_a_long_run_of_missing_values_is_still_a_recording(read):
    recording = read("time;a;b\n" + "".join(f"{n};;\n" for n in range(400)) + "400;1,5;2\n")
    assert (len(recording), recording.values[-1].tolist()) == (401, [1.5, 2])
    assert np.isnan(recording.values[:-1]).all()


def test_times_and_names_stand(read):
    recording = read("time,s1,t,h2\n7000,1,2,3\n7000,1,2,3\n3000,1,2,3\n9000,1,2,3\n")
    assert (recording.times.tolist(), recording.layout.gas) == ([7000, 7000, 3000, 9000], ("s1", "t", "h2"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,a,b\n", "holds no readings"),
        (PLAIN.replace("1250", "oops"), "line 3 has 'oops' for 'gas_0'"),
        (PLAIN.replace("1250,", "1250"), "line 3 has 3 cells, not 4"),
        ("time,a,A\n0,1,2\n", "two columns named 'a'"),
        ("time,humidity\n0,1\n", "no gas channel"),
        ("a,b\n1,2\n3,4\n", "--rate"),
        ("time,a,b\n0,1\n1,2\n", "the header has 3 columns"),
        ("time,a\n0,1,5\n1,2,5\n", "the header has 2 columns"),
        ("# enosed_recording: 1\n# warmup: soon\n" + PLAIN, "line 2: 'soon'"),
        ("time,sensor,a\n0,0,1\n0,1,2\n", "holds 2 sensors"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(BadFile, match=message):
        read(text)


def test_a_clean_recording_needs_no_heavy_library():
    script = (
        f"import sys, enosed.datasets, enose_drivers.files as f; f.read_recording({str(FIRST_VERSION)!r});"
        "print({'pydantic', 'openpyxl', 'dateutil', 'bs4', 'sqlite3'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
