import asyncio
import errno
import io
import math
import os
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enose_drivers.errors import DeviceError
from enose_drivers.files import RecordingWriter, read_recording
from enose_drivers.reading import Layout, Recording
from enose_drivers.sim.scents import Bench
from enosed.core.events import Phase
from enosed.daemon import recorder
from enosed.daemon.sampling import SamplingProtocol
from enosed.daemon.spool import Spool
from enosed.daemon.state import SensorFolder
from enosed.datasets import load_dataset
from enosed.errors import BadInput, Failure
from enosed.history.store import Store
from support.daemon import open_nose, sniff, until

COFFEE = list(sniff("coffee"))


@pytest.fixture(autouse=True)
def quick_flush(monkeypatch):
    monkeypatch.setattr(recorder, "FLUSH_EVERY", 0.01)


def only_recording(nose):
    [entry] = load_dataset(nose.folder.dataset).entries
    assert not list(nose.folder.spool.glob("*"))
    return entry, read_recording(entry.path)


async def test_it_keeps_the_readings_exactly_with_their_words_and_baseline(nose):
    await nose.play(COFFEE[:30])
    await nose.do("reset_baseline")
    await nose.play(COFFEE[30:70])
    baseline = nose.daemon.sensor("nose").pipeline.baseline
    await nose.do("record", label=" Coffee ", category="drink", freshness="", seconds=10)
    await nose.play(COFFEE[70:])
    assert (await nose.finish()).message.startswith("Recorded Coffee: 10 s from")
    entry, recording = only_recording(nose)
    assert (entry.label, entry.category, entry.freshness) == ("Coffee", "drink", None)
    assert (date.today() - date.fromisoformat(entry.group)).days in (0, 1)
    assert np.array_equal(recording.values, [reading.values for reading in COFFEE[70:81]])
    assert len(baseline) == 14 and recording.baseline == pytest.approx(baseline)
    assert nose.status.taught == {"Coffee": 1} and nose.status.recording is None


@pytest.mark.parametrize(("guided", "in_place"), [(None, None), (False, "yes")])
async def test_only_the_user_can_say_that_the_sample_is_in_place(nose, guided, in_place):
    await nose.play(COFFEE[:30])
    await nose.do("record", label="coffee", seconds=5, guided=guided)
    await nose.play(COFFEE[30:])
    await nose.finish()
    assert only_recording(nose)[0].extra.get("in_place") == in_place


async def test_warming_readings_stay_out(nose):
    await nose.do("record", label="coffee", seconds=5)
    await nose.play([COFFEE[0]._replace(warmup=math.inf), COFFEE[1]._replace(warmup=29.0)])
    assert nose.status.recording.step == "Waiting for the sensor to warm up, 1 min left"
    await nose.play(COFFEE[2:20])
    await nose.finish()
    assert only_recording(nose)[1].times.tolist() == [2, 3, 4, 5, 6, 7]


async def test_a_guided_recording_leads_through_clean_air_sample_and_purge(nose):
    steps = []

    def follow(event):
        if (progress := nose.status.recording) and progress.step not in steps:
            steps.append(progress.step)

    bench = Bench()
    bench.present("coffee", 40, 130)
    with nose.daemon.bus.subscribed(follow):
        await nose.do("record", label="coffee", guided=True)
        await nose.play(bench.record(400))
        assert "clean air" not in (await nose.finish()).message
    assert [step.split()[0] for step in steps[-5:]] == ["Keep", "Put", "Leave", "Take", "Saving"]
    entry, recording = only_recording(nose)
    assert 36 < entry.stretch[0] < 46 and 100 < entry.stretch[1] < 130 and entry.says("air_before")
    assert recording.times[0] < 10 and 135 < recording.times[-1] < 160


async def test_clean_air_never_gets_the_name_of_a_sample_that_was_not_presented(nose):
    await nose.do("record", label="coffee", guided=True)
    await nose.play(COFFEE[:20])
    await nose.do("stop")
    assert (await nose.finish()).kind == "stopped"
    assert nose.status.taught == {} and not list(nose.folder.spool.glob("*"))


async def test_a_sample_that_was_not_smelt_is_pointed_out_and_can_be_forgotten(nose):
    air = list(sniff("air"))
    await nose.play(air[:50])
    await nose.do("reset_baseline")
    await nose.play(air[50:70])
    await nose.do("record", label="coffee", seconds=10)
    await nose.play(air[70:])
    assert "of no use: it smells like clean air" in (await nose.finish()).message and nose.status.taught == {}
    (listed,) = (await nose.do("recordings")).recordings
    await nose.do("forget")
    assert not listed.usable and Path(listed.path).exists()
    with pytest.raises(BadInput, match="no recording to forget"):
        await nose.do("forget")


async def test_a_short_outage_is_waited_out(nose):
    await nose.do("record", label="coffee", seconds=10)
    await nose.play([*COFFEE[:5], DeviceError("a glitch"), *COFFEE[50:]])
    await nose.finish()
    assert only_recording(nose)[1].times.tolist() == [*range(5), *range(50, 57)]


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (DeviceError("unplugged"), "unplugged"),
        (None, "The source has ended"),
        (COFFEE[5]._replace(warmup=1800.0), "warm up again"),
        (COFFEE[0], "clock jumped"),
        (COFFEE[9]._replace(layout=replace(COFFEE[9].layout, kind="other")), "channels changed"),
    ],
)
async def test_trouble_ends_it_early_and_keeps_what_came_before(nose, trouble, reason):
    await nose.do("record", label="coffee")
    await nose.play([*COFFEE[:5], trouble])
    assert reason in (await nose.finish()).message
    assert len(only_recording(nose)[1]) == 5


async def test_it_ends_at_its_size_limit(nose, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_VALUES", 160)
    await nose.do("record", label="coffee")
    await nose.play(COFFEE)
    assert "at most 160 values" in (await nose.finish()).message
    assert len(only_recording(nose)[1]) == 10


async def test_stopping_the_daemon_keeps_it(tmp_path):
    async with open_nose(tmp_path) as nose:
        await nose.do("record", label="coffee")
        await nose.play(COFFEE[:7])
    assert len(only_recording(nose)[1]) == 7


async def test_a_second_one_and_an_offline_sensor_are_refused(nose):
    await nose.do("record", label="coffee")
    with pytest.raises(Failure, match="already under way"):
        await nose.do("record", label="coffee")
    await nose.play([DeviceError("unplugged")])
    assert (await nose.finish()).message == "Nothing was recorded: unplugged"
    await until(lambda: nose.status.problem)
    with pytest.raises(Failure, match=r"nose is offline\. unplugged"):
        await nose.do("record", label="coffee")


@pytest.mark.parametrize("label", ["../../x", "/tmp/x", "{{ 7*7 }}", "=1+1", "緑茶", 'a,"b"'])
async def test_any_label_stays_text_inside_the_dataset(nose, label):
    await nose.do("record", label=label, group=label, seconds=2)
    await nose.play(COFFEE[:3])
    await nose.finish()
    entry, _ = only_recording(nose)
    assert entry.label == entry.group == label and entry.path.resolve().is_relative_to(nose.folder.dataset)


async def test_on_a_full_disk_sensing_goes_on_and_the_saved_part_is_recovered(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as disk:
        async with open_nose(tmp_path) as nose:
            await nose.do("record", label="coffee")
            await nose.play(COFFEE[:10])
            await until(lambda: list(nose.folder.spool.glob("*.json")))
            disk.setattr(Store, "append", full)
            await nose.play(COFFEE[10:80])
            assert "No space left on device" in (await nose.finish()).message
            for reading in COFFEE[80:]:
                await nose.play([reading])
                await asyncio.sleep(0)
            assert nose.status.readings == len(COFFEE) and nose.status.phase is Phase.STABLE
    async with open_nose(tmp_path) as nose:
        assert "Recovered" in nose.status.notice.message
    assert only_recording(nose)[1].times[:10].tolist() == list(range(10))


@settings(max_examples=20)
@given(cut=st.floats(0, 1), zeros=st.integers(0, 300))
def test_a_power_cut_at_any_byte_of_the_first_formats_spool_leaves_the_whole_rows(tmp_path_factory, cut, zeros):
    folder, text = SensorFolder(tmp_path_factory.mktemp("cut")), io.StringIO()
    writer = RecordingWriter(text, COFFEE[0].layout)
    writer.write(COFFEE[0])
    synced = text.tell()
    for reading in COFFEE[1:5]:
        writer.write(reading)
    left = text.getvalue()[: synced + round(cut * (text.tell() - synced))]
    folder.spool.mkdir()
    (folder.spool / "a.csv").write_text(left + "\0" * zeros)
    (folder.spool / "a.json").write_text('{"format": 1, "label": "coffee", "group": "monday"}')
    [spool] = Spool.left_in(folder)
    spool.deliver(folder.dataset, None)
    recording = read_recording(folder.entries()[0].path)
    whole = 1 + left[synced:].count("\n")
    assert np.array_equal(recording.values, [reading.values for reading in COFFEE[:whole]])


@settings(max_examples=40)
@given(
    cadence=st.floats(4, 120),
    seconds=st.none() | st.floats(1, 60),
    guided=st.booleans(),
    label=st.sampled_from(["milk", "air"]),
    levels=st.lists(st.sampled_from([0, 1, 1.02, 3, 100, math.nan]), min_size=1, max_size=9),
    hold=st.integers(1, 40),
)
def test_any_signal_ends_a_recording_and_its_progress_only_rises(cadence, seconds, guided, label, levels, hold):
    values = np.resize(np.repeat(levels, hold), 1200)[:, None] * [1.0, 2.0]
    layout, protocol, shares = Layout(("a", "b")), SamplingProtocol(label, seconds, guided), [0.0]
    protocol.begin(Recording(layout, np.empty(0), values[:0]), None)
    for reading in Recording(layout, cadence * np.arange(len(values)), values):
        if not protocol.finished:
            protocol.advance(reading, cadence)
            shares.append(protocol.done)
    assert shares == sorted(shares) and shares[-1] == 1
    assert max(protocol.first, protocol.sample[0]) <= protocol.sample[1] if protocol.sample else protocol.remark


async def test_absurd_values_and_a_repeated_time_are_recorded_without_harm(nose):
    absurd = np.resize([np.nan, np.inf, -np.inf, 1e308], 16)
    await nose.do("record", label="coffee", seconds=6)
    await nose.play([*COFFEE[:3], COFFEE[3]._replace(time=2.0), COFFEE[4]._replace(values=absurd), *COFFEE[5:9]])
    assert (await nose.finish()).kind == "recorded"
    assert np.array_equal(only_recording(nose)[1].values[-1], COFFEE[6].values)
