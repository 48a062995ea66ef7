"""Whatever a file holds, a reader gives sound streams or a `BadFile`."""

import io
import resource
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_drivers.files import Options, read_recording
from enosed.datasets import load_dataset
from enosed.datasets.importing import Import, LabelOptions
from enosed.errors import INPUT_ERRORS
from support import bosch_files as bosch
from support.command import enosed

TOKENS = [*',;\t\n\r "#[]{}:-.0\0', "\n\n", "nan", "1e999", "9" * 30, "1e300", "-1", "time", "label", "null", "é", "²"]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(["", *TOKENS])), min_size=1, max_size=4)
CELLS = st.sampled_from([*TOKENS, "1", "2", "3.5", "1,234", "2026-01-01 10:00:00", "10:00", "31/02/26", "b0", "tea"])
NAMES = ["time", "ms", "date", "a", "b", "step", "sensor", "label", "pressure", "status", "Sensor1_GasIndex", ""]


def workbook(path):
    book = openpyxl.Workbook()
    for row in (["time", "a"], [0, 1], [1, 2]):
        book.active.append(row)
    book.save(path)


def steps(line):
    return "".join(line.format(*row) for row in bosch.scans(2, clock=bosch.NOON))


SEEDS = {
    "a.bmerawdata": lambda path: bosch.raw_data(path, bosch.scans(2, clock=bosch.NOON), profiles=["HP-354"] * 2),
    "a.udf": lambda path: bosch.udf(path, bosch.scans(2)),
    "a.bmespecimen": lambda path: bosch.specimen(path, bosch.scans(1), "tea"),
    "a.db": lambda path: bosch.project(path, ("A", "HP-354", bosch.scans(2), [("tea", 0, 10**6, None)])),
    "a.xlsx": workbook,
    "own.csv": lambda path: path.write_text(
        "# enosed_recording: 1\n# start: 2026-01-01T10:00:00\n# warmup: 2\n# baseline a: 1\ntime,a\n0,1\n1,2\n2,3\n"
    ),
    "dates.csv": lambda path: path.write_text(
        "time;a;label\n" + "".join(f"13.01.2026 10:00:0{n};{n},5;{n // 3}\n" for n in range(6))
    ),
    "steps.csv": lambda path: path.write_text("sensor,ms,step,gas,label_tag,epoch\n" + steps("{},{},{},{},{},{}\n")),
    "sketch.log": lambda path: path.write_text(steps("{1} 25.5 100125.0 40.5 {3} {2}\n")),
}


def damaged(data, edits):
    for where, length, token in edits:
        at = int(where * len(data))
        data = data[:at] + token.encode() + data[at + length :]
    return data


def survives(path):
    """What an import accepts, training can open."""
    try:
        added = Import([path], Options(rate=1), LabelOptions(label="x")).into(path.parent / "set")
    except INPUT_ERRORS as error:
        assert path.name in str(error)
    else:
        assert len(load_dataset(path.parent / "set").entries) <= len(added)
        for one in added:
            recording = read_recording(one.entry.path)
            assert recording.values.shape == (len(recording), len(recording.layout.columns))
            assert len(recording) and recording.layout.gas and np.isfinite(recording.times).all()
    with suppress(*INPUT_ERRORS):
        assert np.isfinite(read_recording(path).times).all()


@pytest.fixture(scope="module", params=SEEDS)
def seed(request, tmp_path_factory):
    SEEDS[request.param](path := tmp_path_factory.mktemp("seed") / request.param)
    return path


@given(edits=EDITS)
def test_a_damaged_file(tmp_path_factory, seed, edits):
    path = tmp_path_factory.mktemp("damaged") / seed.name
    path.write_bytes(damaged(seed.read_bytes(), edits))
    survives(path)


@given(st.lists(st.sampled_from(NAMES), max_size=4), st.lists(st.lists(CELLS, min_size=4, max_size=4), max_size=6))
def test_any_table(tmp_path_factory, header, rows):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_text("".join(",".join(row[: len(header) or 4]) + "\n" for row in [header, *rows]))
    survives(path)


@pytest.mark.parametrize(
    "text",
    [
        "ms,b\n-1e308,2\n2,2\n-1e308,2\n1e308,2\n",
        "ms,Sensor1_Gas,Sensor1_GasIndex,Sensor2_Gas\n1,2,3,4\n",
        "ms,Sensor1_Gas,Sensor1_GasIndex,Sensor2_Gas,Sensor2_GasIndex\n1,2,300,4,500\n",
        "ms,Sensor1_Temp,Sensor1_Gas,Sensor1_GasIndex,Sensor2_Gas,Sensor2_GasIndex,Temp\n1,2,3,4,5,6,7\n",
    ],
)
def test_what_fuzzing_found(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    survives(tmp_path / "a.csv")


@given(EDITS)
def test_a_damaged_manifest(tmp_path_factory, edits):
    folder = tmp_path_factory.mktemp("manifest")
    (folder / "a").touch()
    (folder / "manifest.csv").write_bytes(damaged(b"path,label,group\na,tea,1\n", edits))
    with suppress(*INPUT_ERRORS):
        assert all(entry.label and entry.path.is_file() for entry in load_dataset(folder).entries)


def sparse(path):
    with path.open("wb") as file:
        file.truncate(2**30)


def bomb(path):
    workbook(book := io.BytesIO())
    with zipfile.ZipFile(book, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("x", "w") as part:
        for _ in range(130):
            part.write(bytes(2**20))
    path.write_bytes(book.getvalue())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (sparse, "larger than"),
        (lambda path: path.write_text(("#" + " " * 5000 + "\n") * 900), "no readings"),
        (bomb, "unpacks to more than 128 MiB"),
        (lambda path: path.write_text("time,a\n0," + "1," * 5_000_000), "longer than"),
        (lambda path: path.write_text(("1," * 5000 + "\n") * 500), "more than 512 columns"),
        (lambda path: path.write_text("\n" * 5_000_000), "more than 3,000,000 lines"),
        (lambda path: path.write_text('{"configHeader":1,"dataColumns":' + "[" * 5_000_000), "no measurements"),
    ],
)
def test_an_oversized_file_is_refused_within_512_mib(tmp_path, make, message):
    make(tmp_path / "big")
    cap = lambda: resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))  # noqa: E731
    assert message in enosed("import", tmp_path / "big", "--into", tmp_path / "set", status=2, preexec_fn=cap).stderr
