import json
import math
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_drivers.files import read_recording
from enose_drivers.sim.fridge import DAY, Fridge
from enosed.daemon.commands import running as commands
from enosed.errors import BadInput, Failure
from enosed.history import store, writer
from enosed.history.periods import period
from enosed.history.pieces import excerpt
from support.command import enosed
from support.daemon import VirtualClock, open_nose, running, sniff, wait_until, write_config

COFFEE = list(sniff("coffee"))
NOON = datetime(2027, 1, 2, 12).timestamp()


def kept(nose, start=0, end=1e10):
    return excerpt(nose.daemon.history.store.between("nose", start, end))


def test_history_label_and_recordings_with_and_without_the_daemon(tmp_path):
    tape, out = sniff("coffee", seconds=7000), tmp_path / "out.csv"
    options = "tape", "-c", write_config(tmp_path, tape, speed=1e9)
    assert "no reading" in enosed("history", *options, status=2).stderr
    with running(options[2]) as daemon:
        wait_until(lambda: daemon.status()["ended"])
        out.write_text(enosed("history", *options).stdout)
        assert "Filed coffee" in enosed("label", options[0], "coffee", *options[1:], "--from", "1h").stdout
    assert (
        tape.values.size > commands.PAGE_VALUES
        and enosed("history", *options, "--from", "1h").stdout == out.read_text()
    )
    back = read_recording(out)
    assert np.array_equal(back.values, tape.values) and np.array_equal(back.times, tape.times)
    events = [json.loads(line) for line in enosed("history", *options, "--events").stdout.splitlines()]
    replayed = map(json.loads, enosed("replay", out, "--json").stdout.splitlines())
    assert [(each["event"], each["time"]) for each in events] == [(each["event"], each["time"]) for each in replayed]
    assert "in place of coffee" in enosed("label", options[0], "tea", *options[1:], "--from", "1h").stdout
    listed = json.loads(enosed("recordings", "list", *options, "--json").stdout)
    assert listed["label"] == "tea" and 6950 < listed["seconds"] < 6970 and listed["usable"]
    assert "coffee" in enosed("recordings", "list", *options, "--removed").stdout
    assert "is no time" in enosed("history", *options, "--from", "8", status=2).stderr


async def test_the_oldest_go_at_the_cap(tmp_path):
    recording = Fridge().record(DAY / 2)
    async with open_nose(tmp_path, VirtualClock()) as nose:
        nose.daemon.history.cap = 200_000
        for at, reading in enumerate(recording):
            await nose.live([reading])
            if at % 50 == 0:
                await nose.daemon.history.flush()
    left = kept(nose).recording
    assert 150_000 < nose.daemon.history.store.path.stat().st_size <= 200_000
    assert 500 < len(left) < len(recording) and np.array_equal(left.values, recording.values[-len(left) :])


async def test_a_clock_that_is_set_after_the_boot_moves_what_was_written_since(tmp_path):
    async with open_nose(tmp_path, VirtualClock("2027-01-02 08:00")) as nose:
        await nose.live(COFFEE[:10])
    async with open_nose(tmp_path, clock := VirtualClock("2027-01-02 07:30")) as nose:
        await nose.live(COFFEE[:10])
        await nose.daemon.history.flush()
        clock.wall = NOON
        await nose.live(COFFEE[10:20])
    assert kept(nose, NOON - 1, NOON + 60).recording.times.tolist() == list(range(20))
    assert kept(nose).recording.times.tolist() == [*range(10), *range(4 * 3600, 4 * 3600 + 20)]


async def test_a_disk_that_refuses_stops_only_the_history_and_it_catches_up(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "WRITE_EVERY", 0.01)
    (blocked := tmp_path / "history.db").mkdir()
    async with open_nose(tmp_path, VirtualClock()) as nose:
        await nose.live(COFFEE[:50])
        with pytest.raises(Failure, match="history cannot be saved"):
            await nose.do("label", label="coffee", **{"from": "1h"})
        await nose.live(COFFEE[50:])
        assert "history" in nose.status.warnings and nose.status.readings == len(COFFEE)
        blocked.rmdir()
    assert len(kept(nose).recording) == len(COFFEE)


async def test_it_does_not_take_the_last_room_on_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "RESERVE", math.inf)
    async with open_nose(tmp_path) as nose:
        await nose.play(sniff("air", seconds=25_000))
    assert 0.7 < nose.daemon.history.store.path.stat().st_size / 2**20 <= 1


async def test_a_damaged_file_is_set_aside_and_a_newer_one_is_left_alone(tmp_path):
    (path := tmp_path / "history.db").write_bytes(b"damaged " * 1000)
    async with open_nose(tmp_path) as nose:
        await nose.play(COFFEE)
        await nose.daemon.history.try_flush()
    assert len(kept(nose).recording) == len(COFFEE) and (tmp_path / "history.damaged").exists()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    async with open_nose(tmp_path) as nose:
        await nose.play(COFFEE)
    assert path.read_bytes() == before and "Update enosed" in nose.daemon.history.problem


async def test_an_excerpt_has_warm_readings_with_the_latest_columns(tmp_path):
    other = replace(COFFEE[0].layout, kind="other")
    async with open_nose(tmp_path) as nose:
        await nose.play([COFFEE[0]._replace(layout=other), COFFEE[1]._replace(warmup=math.inf), *COFFEE[2:5]])
    assert np.array_equal(kept(nose).recording.values, [each.values for each in COFFEE[2:5]])


@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        ("8:00", "9:00", (-4, -3)),
        ("11:30", "12:30", (-0.5, 0.5)),
        ("23:00", "1:00", (-13, -11)),
        ("8 PM", "9.30", (-16, -2.5)),
        ("1h30m", "30 minutes ago", (-1.5, -0.5)),
        ("2d", "now", (-48, 0)),
        ("2027-01-01 12:00", "2027-01-01T18:00:00", (-24, -18)),
        ("yesterday", "Today 6am", (-36, -6)),
    ],
)
def test_times_as_people_write_them(start, end, hours):
    assert period(start, end, NOON) == tuple(NOON + 3600 * each for each in hours)


TIMES = st.floats() | st.text("0123456789:-. hmdT+Z", max_size=22) | st.datetimes().map(str) | st.text(max_size=5)


@given(TIMES, TIMES)
def test_any_times_give_a_period_or_a_clear_refusal(start, end):
    with suppress(BadInput):
        first, last = period(start, end, NOON)
        assert 0 <= first < last <= 1e10
