import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from enose_drivers.files import read_recording
from enose_drivers.reading import Layout, Recording
from enosed import labels
from enosed.datasets import Addition, add_recordings, editing, load_dataset
from enosed.errors import BadInput

MANIFEST = "path,label,category,group\nfruit/a.csv,Banana,fruit,Mon\nfruit/b.csv,banana ,Fruit,mon\nc.csv,AIR,,\n"


def recording(level):
    return Recording(Layout(("a",)), np.arange(3.0), np.full((3, 1), float(level)))


@pytest.fixture
def load(tmp_path):
    (tmp_path / "fruit").mkdir()
    for name in ("fruit/a.csv", "fruit/b.csv", "c.csv"):
        (tmp_path / name).touch()

    def load(text):
        (tmp_path / "manifest.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return [(e.path.name, e.label, e.category, e.group) for e in load_dataset(tmp_path).entries]

    return load


def test_the_first_version_opens():
    (entry,) = load_dataset(Path(__file__).parents[1] / "fixtures/dataset-v1").entries
    assert (entry.label, entry.category, entry.freshness, entry.group) == ("coffee", "drink", "-fresh", "2026-01-01")
    assert (entry.path.name, entry.extra) == ("morning.csv", {"kind": "bme688"})


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("/", "\\"),
        lambda text: ('My "café,,,\n\n' + text.replace("\nc", "\n# later, too\n,,,\nc")).encode("cp1252"),
        lambda text: text.replace("path,label", '"Path" ,"LABEL"').replace(",", ", "),
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved_and_can_be_added_to(tmp_path, load, save):
    clean = [("a.csv", "Banana", "fruit", "Mon"), ("b.csv", "Banana", "fruit", "Mon"), ("c.csv", "air", None, "c.csv")]
    assert load(save(MANIFEST)) == clean
    add_recordings(tmp_path, [Addition(recording(1), "BANANA", freshness="ripe")])
    *before, added = load((tmp_path / "manifest.csv").read_bytes())
    assert (before, added[1]) == (clean, "Banana")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(MANIFEST + "\n" * 200_000, "larger than 100,000 lines", id="long"),
        ("file,smell\nc.csv,tea\n", "no header with the columns 'path' and 'label'"),
        (MANIFEST + "gone.csv,tea,,\n", "line 5: there is no file .*gone.csv"),
        (MANIFEST.replace("AIR", ""), "line 4: The label is empty"),
        (MANIFEST.replace("AIR", "Unknown"), "line 4: .*Home Assistant reserves"),
        (MANIFEST + "c.csv,tea,,\n", "line 5: 'c.csv' is already listed"),
        (MANIFEST.replace("AIR", "tea, green,drink,Mon"), "line 4 has more cells"),
        ("path,label,manifest_version\nc.csv,tea,2\n", "format '2'.*Update enosed"),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(BadInput, match=message):
        load(text)


@given(st.text(max_size=30))
@example("../../up")
@example("=cmd|' /c calc'!A1")
@example("'=quoted")
@example('#1, "best"; \x1b[31m茶\n')
def test_any_label_stays_text(tmp_path_factory, text):
    assume(labels.tidy(text) and labels.key(text) not in labels.RESERVED)
    folder = tmp_path_factory.mktemp("labels")
    add_recordings(folder, [Addition(recording(1), text, text, text, text, name=text)])
    (entry,) = load_dataset(folder).entries
    assert (entry.label, entry.category, entry.freshness) == (labels.clean(text),) * 3
    assert entry.path.resolve().parent.parent == folder
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        assert not any(cell.startswith(tuple("=+-@\t\r")) for row in csv.reader(file) for cell in row)


def test_adding_twice_adds_nothing_even_after_relabelling(tmp_path):
    assert [added.new for added in add_recordings(tmp_path, [Addition(recording(1), "tea")] * 2)] == [True, False]
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(manifest.read_text().replace(",tea,", ",green tea,"))
    assert not add_recordings(tmp_path, [Addition(recording(1), "Tea")])[0].new
    assert add_recordings(tmp_path, [Addition(recording(1), "mint")])[0].duplicate.label == "green tea"


def test_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: add_recordings(tmp_path / "new", [Addition(recording(n), "tea")]), range(12)))
    entries = load_dataset(tmp_path / "new").entries
    assert sorted(read_recording(entry.path).values[0, 0] for entry in entries) == list(range(12))


def test_a_withdrawn_recording_keeps_its_file(tmp_path):
    first, second = add_recordings(tmp_path, [Addition(recording(n), "tea") for n in (1, 2)])
    editing.remove(tmp_path, [first.entry.id])
    assert load_dataset(tmp_path).entries == (second.entry,)
    assert first.entry.path.exists()
