import csv
import resource
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from enose_drivers.files import Options, read_recording
from enosed.datasets import load_dataset
from enosed.datasets.importing import Import, LabelOptions
from enosed.datasets.path_labels import PathLabels
from enosed.errors import BadInput
from support import bosch_files as bosch
from support.bosch_files import NOON, scans
from support.command import enosed


@pytest.fixture
def run(tmp_path):
    def run(*paths, **words):
        Import(paths, Options(), LabelOptions(**words)).into(tmp_path / "set")
        return load_dataset(tmp_path / "set").entries

    return run


def table(path, level=1, rows=3):
    path.parent.mkdir(exist_ok=True)
    path.write_text("time,a\n" + "".join(f"{n},{level}\n" for n in range(rows)))
    return path


def sizes(entries):
    return dict(sum((Counter({entry.label: len(read_recording(entry.path))}) for entry in entries), Counter()))


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_kits_card_becomes_a_dataset(tmp_path):
    card, rows = tmp_path / "card", scans(5, tag=[0, 1001, 1001, 1002, 1001].__getitem__, clock=NOON)
    bosch.raw_data(card / "a.bmerawdata", rows)
    bosch.udf(card / "a.udf", rows)
    bosch.label_file(card / "a.bmelabelinfo", (1001, "Coffee", ""), (1002, "Air", ""))
    (card / "b.bmerawdata").touch()

    report = enosed(
        "import", *card.iterdir(), "--into", tmp_path / "set", "--label", "tea", "--category", "drink"
    ).stdout
    entries = load_dataset(tmp_path / "set").entries
    assert [(e.label, e.category, e.extra["chip"]) for e in entries] == [
        (*words, chip) for chip in ("7000", "7001") for words in (("Coffee", "drink"), ("air", None))
    ]
    assert {(e.group, e.extra["heater_profile"], e.extra["duty_cycle"]) for e in entries} == {
        ("2026-01-01", "HP-354", "RDC-1-0")
    }
    assert sizes(entries) == {"Coffee": 6, "air": 2}
    for said in ("b.bmerawdata is empty", "a.udf is the same recording", "Initial: 2 readings", "Added 6 recordings"):
        assert said in report

    before = snapshot(tmp_path / "set")
    assert "Added 0 recordings" in enosed("import", card, "--into", tmp_path / "set").stdout
    assert snapshot(tmp_path / "set") == before


@pytest.mark.parametrize(
    ("tags", "words", "expected"),
    [
        ([0, 0], {}, {"mint": 2}),
        ([0, 0], {"label": "tea"}, {"tea": 2}),
        ([0, 2], {"label": "tea"}, {"tea": 1}),
        ([0, 2], {"label": "tea", "rename": {"initial": "air"}}, {"air": 1, "tea": 1}),
        ([1, 2], {"label": "tea"}, {"tag 1": 1, "tag 2": 1}),
    ],
)
def test_a_label_fills_in_only_what_the_tags_leave_open(tmp_path, run, tags, words, expected):
    path = bosch.raw_data(tmp_path / "mint_2.bmerawdata", scans(2, sensors=1, tag=tags.__getitem__))
    assert sizes(run(path, **words)) == expected


def test_a_name_in_the_label_file_stands_against_label_but_a_placeholder_is_pointed_out(tmp_path, run):
    (tmp_path / "tea").mkdir()
    path = bosch.raw_data(tmp_path / "tea/data.bmerawdata", scans(2, sensors=1, tag=lambda _: 1))
    bosch.label_file(path.with_suffix(".bmelabelinfo"), (1, "Button 1", ""))
    report = enosed("import", path, "--into", tmp_path / "first", "--label", "gin").stdout
    assert sizes(load_dataset(tmp_path / "first").entries) == {"Button 1": 2}
    assert "--label was not used" in report
    assert "--rename 'Button 1=NAME'" in report
    assert sizes(run(path, label_from="folder")) == {"tea": 2}


def test_a_label_fills_the_gaps_of_a_partly_labelled_table(tmp_path, run):
    (tmp_path / "a.csv").write_text("time,a,label\n0,1,tea\n1,2,\n2,3,\n")
    assert sizes(run(tmp_path / "a.csv", label="air")) == {"tea": 1, "air": 2}


def test_only_a_label_that_may_be_clean_air_draws_advice(tmp_path):
    for level, (name, advised) in enumerate({"CLEAN AIR": True, "Air": False, "hairspray": False}.items()):
        report = enosed("import", table(tmp_path / f"{name}.csv", level), "--into", tmp_path / "set").stdout
        assert ("means clean air" in report) == advised


def test_without_a_clock_a_session_is_one_group_in_all_its_forms(tmp_path, run):
    text = run(bosch.raw_data(tmp_path / "a.bmerawdata", scans(2)), label="tea")
    both = run(bosch.udf(tmp_path / "b.udf", scans(3)), label="tea")
    assert (len(text), len(both), len({entry.group for entry in both})) == (2, 4, 1)
    other = run(bosch.raw_data(tmp_path / "c.bmerawdata", scans(3)[20:]), label="tea")
    assert len({entry.group for entry in other}) == 2


def test_midnight_parts_no_sitting_but_a_long_pause_does(tmp_path, run):
    stamps = [("01 23:59:59", 0), ("02 00:00:01", 1), ("02 00:00:02", 0), ("02 09:00:00", 0), ("02 09:00:01", 1)]
    (tmp_path / "a.csv").write_text("time,sensor,a\n" + "".join(f"2026-01-{t},{sensor},5\n" for t, sensor in stamps))
    assert [(e.extra["sensor"], e.group, len(read_recording(e.path))) for e in run(tmp_path / "a.csv", label="x")] == [
        ("0", "2026-01-01", 2),
        ("0", "2026-01-02", 1),
        ("1", "2026-01-01", 1),
        ("1", "2026-01-02", 1),
    ]


@pytest.mark.parametrize(
    ("path", "label"),
    [
        ("kitchen/coffee.1657743178041.csv", "coffee"),
        ("brazil_nut/brazil_nut.6e9ce5acaf80.csv", "brazil_nut"),
        ("logs/4.3.1Ethanol-60ml.log", "Ethanol"),
        ("tea/bme_690_data_2.udf", "tea"),
        ("tea/2026_01_01_12_00_Board_84CCA811C9B0_PowerOnOff_1_abcdefgh12345678_File_1.bmerawdata", "tea"),
        ("tea/run3.csv", "tea"),
        ("tea/teapot.csv", "teapot"),
        ("x/CLEAN AIR.csv", "CLEAN AIR"),
        ("x/banana2.csv", "banana"),
        ("x/6.1.3Hexane50ml30mins.log", "Hexane"),
        ("x/CO2_01.csv", "CO2"),
    ],
)
def test_a_path_suggests_a_label(path, label):
    assert PathLabels([Path(path)], None)(Path(path))[0] == label


def test_a_label_in_doubt_is_asked_for(tmp_path, run):
    paths = [table(tmp_path / f"{smell}/kitchen.csv", level) for level, smell in enumerate(("tea", "gin"))]
    with pytest.raises(BadInput, match="--label-from"):
        run(*paths)
    with pytest.raises(BadInput, match="Give one with --label"):
        run(table(tmp_path / "data/1.csv"))
    (tmp_path / "jar.csv").write_text("time,a,what\n0,1,tea\n1,2,gin\n")
    with pytest.raises(BadInput, match=r"'what'.*--label-column"):
        run(tmp_path / "jar.csv")
    assert not (tmp_path / "set").exists()
    assert [entry.label for entry in run(*paths, label_from="folder")] == ["tea", "gin"]


def test_a_pattern_picks_words_out_of_the_path(tmp_path, run):
    path = table(tmp_path / "HQ_Wine05-B01_R01.txt")
    (entry,) = run(path, pattern=r"(?P<group>(?P<label>.Q)_\w+-B\d+)", rename={"HQ": "high"})
    assert (entry.label, entry.group) == ("high", "HQ_Wine05-B01")


def test_labels_in_a_column(tmp_path, run):
    (tmp_path / "a.csv").write_text("time,a,Smell\n0,1,Banana\n1,2,\n2,3,banana \n3,4,none\n")
    with pytest.raises(BadInput, match=r"'none'.*--rename"):
        run(tmp_path / "a.csv")
    entries = run(tmp_path / "a.csv", rename={"none": "air"})
    assert (sizes(entries), len(entries)) == ({"Banana": 2, "air": 1}, 2)
    with (tmp_path / "set/manifest.csv").open() as file:
        assert [row["label"] for row in csv.DictReader(file) if row["skip"]] == ["unlabelled"]


def test_nothing_to_import_is_an_error(tmp_path):
    (tmp_path / "a.csv").touch()
    assert "a.csv is empty" in enosed("import", tmp_path / "a.csv", "--into", tmp_path / "set", status=2).stderr
    assert not (tmp_path / "set").exists()


def test_a_bad_file_or_a_full_disk_leaves_the_dataset_as_it_was(tmp_path, run):
    run(table(tmp_path / "tea.csv"))
    before, into = snapshot(tmp_path / "set"), ("--into", tmp_path / "set")
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    assert "--rate" in enosed("import", table(tmp_path / "gin.csv", 2), tmp_path / "bad.csv", *into, status=2).stderr
    assert snapshot(tmp_path / "set") == before

    # The first limit stops a recording, and the second only the manifest.
    for limit in (40, len(before[tmp_path / "set/manifest.csv"])):
        fill = lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))  # noqa: E731
        assert "nothing was added" in enosed("import", tmp_path / "gin.csv", *into, status=1, preexec_fn=fill).stderr
        assert snapshot(tmp_path / "set") == before


KILLED_AT_NTH_STEP = """
import os, sys
from pathlib import Path
from enose_drivers.files import Options
from enosed.datasets.importing import Import, LabelOptions

left = int(sys.argv[1])
def count(event, _):
    global left
    if event in ("os.rename", "os.rmdir") and not (left := left - 1):
        os.kill(os.getpid(), 9)
sys.addaudithook(count)
Import([Path("gin.csv"), Path("rum.csv")], Options(), LabelOptions()).into(Path("set"))
"""


@pytest.mark.parametrize(("step", "labels"), [(1, "tea"), (2, "tea"), (3, "tea"), (4, "tea"), (5, "tea gin rum")])
def test_a_killed_import_is_all_or_nothing_and_can_be_repeated(tmp_path, run, step, labels):
    run(table(tmp_path / "tea.csv"))
    paths = table(tmp_path / "gin.csv", 2), table(tmp_path / "rum.csv", 3)
    killed = subprocess.run([sys.executable, "-B", "-c", KILLED_AT_NTH_STEP, str(step)], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    assert list(sizes(load_dataset(tmp_path / "set").entries)) == labels.split()
    assert sizes(run(*paths)) == {"tea": 3, "gin": 3, "rum": 3}
    assert sum(map(bool, snapshot(tmp_path / "set").values())) == 4
