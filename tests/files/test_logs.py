"""Logs as loggers, databases and power cuts leave them."""

import json
import shutil

import openpyxl
import pytest

from enose_drivers.errors import BadFile
from enose_drivers.files import NothingToRead, Options, read_file, read_recording
from enosed.datasets import load_dataset
from support.columns import by_file, by_name
from support.command import enosed


def recording(path, text, **options):
    path.write_text(text, newline="")
    (stream,) = read_file(path, Options(foreign=True, **options)).streams
    return stream.recording


def stamp(seconds):
    return f"2026-04-14T09:{int(seconds // 60):02}:{seconds % 60:06.3f}Z"


def test_home_assistants_history_has_a_row_only_where_a_value_changed(tmp_path):
    rows = [("binary_sensor.door", "on", at) for at in range(5)]
    rows += [("sensor.nose_gas", value, 30 * at + 0.1) for at, value in enumerate((100, 101, "unavailable", 103))]
    rows += [
        ("sensor.nose_temperature", 4, 0.102),
        ("sensor.nose_temperature", 5, 90.102),
        ("sensor.nose_uptime", 9, 7),
    ]
    text = "entity_id,state,last_changed\n" + "".join(f"{name},{value},{stamp(at)}\n" for name, value, at in rows)
    found = recording(tmp_path / "history.csv", text, roles={"nose_gas": "gas:gas"})
    assert [[*by_name(each).values()] for each in found] == [[100, 4], [101, 4], [None, 4], [103, 5]]
    assert (found.layout.columns, found.start) == (("gas", "temperature"), "2026-04-14T09:00:00+00:00")
    assert (found.times - found.times[0]).round(3).tolist() == [0, 30, 60, 90]


def test_influx_with_several_tables_and_a_unit_column(tmp_path):
    header = "#datatype,string,long\n,result,table,_start,_time,_value,_field,entity_id,unit\n"
    tables = [
        header
        + "".join(f",,{number},{stamp(0)},{stamp(10 * at)},{value + at},value,{name},{unit}\n" for at in range(4))
        for number, (name, value, unit) in enumerate((("voc", 100, "ppb"), ("temperature", 32, "°F")))
    ]
    found = recording(tmp_path / "export.csv", "\n".join(tables))
    assert (found.times.tolist(), by_name(next(iter(found)))) == ([0, 10, 20, 30], {"voc": 100, "temperature": 0})


@pytest.mark.parametrize("header", ["time,sensor,value", "time,what,v"])
def test_channels_that_take_turns_are_never_mixed(tmp_path, header):
    text = header + "\n" + "".join(f"{at},MQ2,{300 + at}\n{at},temp,25\n" for at in range(6))
    assert by_file(tmp_path / "a.csv", text) == [{"MQ2": 300 + at, "temperature": 25} for at in range(6)]


def test_a_long_table_keeps_its_devices_and_labels_apart(tmp_path):
    rows = (
        f"{at},{device},{'tea' if at > 2 else 'air'},{name},{at}\n"
        for at in range(6)
        for device in "ab"
        for name in ("mq2", "mq3")
    )
    (path := tmp_path / "a.csv").write_text("time,device,label,metric,value\n" + "".join(rows))
    streams = read_file(path, Options(foreign=True)).streams
    assert [(each.sensor, each.recording.layout.gas, len(each.recording)) for each in streams] == [
        (name, ("mq2", "mq3"), 6) for name in "ab"
    ]
    assert [streams[0].tags[code].label for code in streams[0].codes] == ["air"] * 3 + ["tea"] * 3


ROWS = [{"mq4": 300 + at, "temp": 21} for at in range(4)]
CELLS = [json.dumps(row).replace('"', '""') for row in ROWS]


@pytest.mark.parametrize(
    "text",
    [
        "".join(f'{stamp(2 * at)},"{cell}"\n' for at, cell in enumerate(CELLS)),
        "".join(f'{stamp(2 * at)}\t" {cell} "\n' for at, cell in enumerate(CELLS)),
        "time;payload\n" + "".join(f'{2 * at};"{cell}"\n' for at, cell in enumerate(CELLS)),
        "".join(f"{stamp(2 * at)} tele/nose/SENSOR {json.dumps(row)}\n" for at, row in enumerate(ROWS)),
        "".join(json.dumps(row | {"ts": stamp(2 * at)}) + "\n" for at, row in enumerate(ROWS)) + '{"mq4": 3',
        json.dumps([row | {"millis": 2000 * at} for at, row in enumerate(ROWS)], indent=1),
        json.dumps(
            {
                "payload": {
                    "interval_ms": 2000,
                    "sensors": [{"name": "mq4"}, {"name": "temp", "units": "degF"}],
                    "values": [[row["mq4"], 69.8] for row in ROWS],
                }
            }
        ),
        "".join(
            f"10:00:0{2 * at}.000 -> Temperature = 21 *C\n10:00:0{2 * at}.001 -> mq4 = {300 + at}\n" for at in range(4)
        ),
        "Date;Time;mq4;temp\n" + "".join(f"14.04.26;09.00.0{2 * at};{300 + at};21\n" for at in range(4)),
        "when,mq4,temp\n" + "".join(f"14/04/2026 09.00.0{2 * at},{300 + at},21\n" for at in range(4)),
        "time,mq4,temp\n" + "".join(f"{46098.375 + at / 43200:.8f},{300 + at},21\n" for at in range(4)),
        'time,"mq4","temp\n(C)",notes\n0,300,21,"door\nopen, 2 cm"\n2,301,21,\n4,302,21,"a ""b"""\n6,303,21,\n',
        "time,mq4,temp,spare\n0,300,21,\n2,301,21,\n4,3" + "\0" * 4096 + "4,302,21,\n6,303,21,\n",
        "0 1 .41time mq4 temp\n" + "".join(f"{2 * at} {300 + at} 21\n" for at in range(4)),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_one_recording_in_many_forms(tmp_path, text):
    found = recording(tmp_path / "log.txt", text)
    assert [by_name(each) for each in found] == [{"mq4": row["mq4"], "temperature": 21} for row in ROWS]
    assert (found.times - found.times[0]).tolist() == pytest.approx([0, 2, 4, 6], abs=0.002)


def test_a_spreadsheets_day_numbers_are_no_seconds_in_a_replay_either(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "time,mq4\n" + "".join(f"{46098.375 + at / 288:.8f},5\n" for at in range(4))
    )
    assert read_file(path).streams[0].recording.times.round().tolist() == [0, 300, 600, 900]


def test_a_heater_step_among_other_channels_is_none_of_them(tmp_path):
    text = "N2 - mq4,N2 - Gas Resistance,N2 - Gas Index\n" + "".join(f"300,9000,{at * 3 % 10}\n" for at in range(30))
    assert recording(tmp_path / "a.csv", text, rate=1).layout.gas == ("N2 - mq4", "N2 - Gas Resistance")


def test_a_dead_channel_is_no_label_but_a_whole_number_may_be(tmp_path):
    rows = "".join(f"{10 * at},{637 + at % 3}.41,214.57,LAST\n" for at in range(10))
    assert recording(tmp_path / "a.txt", rows.replace("LAST", "0.00")).layout.gas == ("ch2", "ch3", "ch4")
    with pytest.raises(BadFile, match="could be a label"):
        recording(tmp_path / "a.txt", rows.replace("LAST", "0"))


def test_a_file_is_known_by_what_it_holds_and_not_by_its_suffix(tmp_path):
    book = openpyxl.Workbook()
    for row in (("time", "mq4"), (0, 5), (1, 6)):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (tmp_path / "text.xls").write_text("time\tmq4\n0\t5\n1\t6\n")
    for path in (
        tmp_path / "text.xls",
        *(shutil.copy(tmp_path / "a.xlsx", tmp_path / name) for name in ("b.xls", "c.csv")),
    ):
        assert read_recording(path).values.tolist() == [[5], [6]]
    (tmp_path / "old.xlsx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with pytest.raises(NothingToRead, match=r"Save it as \.xlsx"):
        read_recording(tmp_path / "old.xlsx")


def test_a_folder_with_counters_in_its_names_and_json_that_is_no_log(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for at, name in enumerate(("nose_data_LEEK2.csv", "nose_data_LEEK3.csv")):
        (logs / name).write_text(f"time,mq4\n0,{at}\n1,5\n")
    (logs / "leek.7q2k9x.json").write_text(json.dumps([{"time": at, "mq4": 7} for at in range(3)]))
    (logs / "index.json").write_text(json.dumps({"files": [{"size": 1}, {"size": 2}]}))
    assert "Skipped" in enosed("import", logs, "--into", tmp_path / "set").stdout
    assert [entry.label for entry in load_dataset(tmp_path / "set").entries] == ["leek"] * 3


def test_a_dataset_keeps_its_channels_and_its_model_still_gets_them(tmp_path):
    for name, level in (("tea", 100), ("cod", 900)):
        rows = "".join(f"{at},{level + at % 2},{level / 100}\n" for at in range(60))
        (tmp_path / f"{name}.csv").write_text("time,mq4,mq4_voltage\n" + rows)
    (tmp_path / "manifest.csv").write_text("path,label\ntea.csv,tea\ncod.csv,cod\n")
    assert read_file(tmp_path / "tea.csv").streams[0].recording.layout.gas == ("mq4",)
    assert "mq4, mq4_voltage" in enosed("train", tmp_path, "--out", tmp_path / "m").stdout
    assert '"label": "cod"' in enosed("replay", tmp_path / "cod.csv", "--model", tmp_path / "m", "--json").stdout
