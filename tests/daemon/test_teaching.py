"""Teaching as an owner does it, mistakes included, on a simulated BME688."""

import re

import pytest

from enose_drivers.sim.fridge import Fridge
from enosed.core.events import Phase
from enosed.datasets import Addition, add_recordings
from enosed.errors import BadInput, Failure
from support.command import enosed
from support.daemon import VirtualClock, open_nose, sniff, teach, write_config

SLOW = (600, 300)


@pytest.fixture
async def nose(tmp_path):
    async with open_nose(tmp_path / "state", VirtualClock()) as nose:
        yield nose


@pytest.fixture
def room():
    return Fridge(3, cold=False)


async def labels(nose, **which):
    return [each.label for each in (await nose.do("recordings", **which)).recordings]


async def sample(nose, room, food, minutes=10, after=15):
    """Clean air, the food, and clean air again. Returns the verdicts on the food and on the air after it."""
    await nose.smell(room, 300)
    room.put(food, now := nose.daemon.clock.now(), now + 60 * minutes, ageing=0)
    await nose.smell(room, 60 * minutes - 20)
    during = nose.status.verdict
    await nose.smell(room, 60 * after)
    return [each and each.answer.label for each in (during, nose.status.verdict)]


@pytest.fixture
async def taught(nose, room):
    for food in ("coffee", "banana"):
        await nose.teach(room, food)
    await nose.do("train")
    await nose.finish()
    await nose.smell(room, 600)
    return nose


async def test_three_slow_smells_that_are_taught_once_each_are_named(nose):
    room, foods = Fridge(5, cold=False, lags=SLOW), ("coffee", "banana", "steak")
    for food in foods:
        assert (await nose.teach(room, food, strength=3)).kind == "recorded"
    assert all(600 < each.seconds < 1900 and each.strength > 0.8 for each in (await nose.do("recordings")).recordings)
    await nose.do("train")
    await nose.finish()
    for food in foods:
        await nose.smell(room, 2400)
        room.put(food, now := nose.daemon.clock.now(), now + 900, ageing=0, strength=3)
        await nose.smell(room, 880)
        assert nose.status.verdict.answer.label == food


async def test_a_sample_that_never_comes_is_not_filed(nose, room):
    notice = await nose.teach(room, "coffee", strength=0)
    assert notice.kind == "failed" and "No smell arrived" in notice.message and await labels(nose) == []


@pytest.mark.parametrize("delay", [-50, 200], ids=["early", "late"])
async def test_the_label_begins_when_the_smell_does_even_on_a_drifted_baseline(nose, room, delay):
    await nose.smell(room, 300)
    await nose.do("reset_baseline")
    room.put("carrot", 0, ageing=0)
    await nose.smell(room, 900)
    assert nose.status.phase is Phase.STABLE
    room.put("coffee", came := nose.daemon.clock.now() + 60 + delay, strength=3)
    await nose.do("record", label="coffee", guided=True)
    await nose.smell(room, 1500)
    await nose.finish()
    (entry,) = nose.folder.entries()
    assert abs(entry.stretch[0] - came) < 30 and not entry.says("in_place")


async def test_a_sample_that_is_taken_away_early_ends_its_label(nose, room):
    room.put("coffee", 250, 340)
    await nose.do("record", label="coffee", guided=True)
    await nose.smell(room, 1200)
    assert "went before it had settled" in (await nose.finish()).message
    assert nose.folder.entries()[0].stretch[1] < 400


async def test_a_recording_that_is_too_short_says_so_and_so_do_doctor_and_training(nose, room, tmp_path):
    await nose.do("record", label="coffee", seconds=10)
    await nose.smell(room, 60)
    notice = await nose.finish()
    assert notice.kind == "unusable" and "record for longer" in notice.message
    teach(dataset := tmp_path / "other/sensors/tape/dataset", ["grape", "vanilla"])
    add_recordings(dataset, [Addition(sniff("coffee", seconds=3), "coffee")])
    config = write_config(tmp_path, sniff("air"), state_dir="other")
    assert "No recording of it is usable: it is too short" in enosed("doctor", "-c", config).stdout
    assert "does not know coffee. Record that again" in enosed("models", "train", "tape", "-c", config).stdout


async def test_record_during_the_warm_up_is_refused(nose, room):
    await nose.play([next(iter(room.record(20)))._replace(warmup=1700.0)])
    for guided in (True, False, None):
        await nose.do("record", label="coffee", guided=guided)
        assert "warming up, 29 min left" in (await nose.finish()).message
    await nose.smell(room, 600)
    assert await labels(nose) == []


async def test_correct_means_the_last_smell_and_a_second_one_replaces_the_first(taught, room):
    came = taught.daemon.clock.now() + 300
    await sample(taught, room, "steak")
    reply = await taught.do("correct", label="stake")
    assert reply.message.startswith("Filed stake: ") and "in place of " in reply.message
    start, end = taught.folder.entries()[-1].stretch
    assert abs(start - came) < 60 and abs(end - came - 600) < 60
    await taught.finish()
    assert "stake" in taught.status.model.labels
    assert "in place of stake" in (await taught.do("correct", label="staek")).message
    assert "in place of staek" in (await taught.do("correct", label="steak")).message  # while that trains
    assert "Filed steak" in (await taught.finish()).message
    assert set(taught.status.model.labels) == {"air", "coffee", "banana", "steak"}
    assert await sample(taught, room, "steak") == ["steak", "air"]


async def test_correct_in_air_that_has_been_clean_for_hours_is_refused(taught, room):
    await taught.smell(room, 3 * 3600)
    with pytest.raises(Failure, match="smelt nothing"):
        await taught.do("correct", label="vanilla")


async def test_forget_takes_the_model_of_a_bad_correction_along(taught, room):
    good = taught.status.model.id
    await sample(taught, room, "steak")
    await taught.do("correct", label="socks")
    await taught.finish()
    assert taught.status.model.id != good
    assert "is active again" in (await taught.do("forget")).message and taught.status.model.id == good
    await taught.do("forget")
    await taught.finish()
    assert set(taught.status.model.labels) == {"air", "coffee"}


async def test_forget_during_a_recording_drops_only_that(nose, room):
    await nose.teach(room, "coffee")
    await nose.do("record", label="typo")
    await nose.smell(room, 100)
    assert "typo under way is dropped" in (await nose.do("forget")).message
    assert await labels(nose) == ["coffee"] and not list(nose.folder.spool.glob("*"))


async def test_rough_times_label_the_smell_and_learn_the_air_before_it(nose, room):
    room.put("milk", 3600 + 600, 3600 + 3000, ageing=0)
    room.put("coffee", 9000, 9900, ageing=0)
    await nose.smell(room, 3 * 3600 + 600)
    await nose.do("label", label="coffee", **{"from": "10:30", "to": "10:45"})
    await nose.do("label", label="mlik", **{"from": "9:00", "to": "10:00"})
    reply = await nose.do("label", label="milk", **{"from": "9am", "to": "10am"})
    assert re.match("Filed milk: 4[01] min from 09:(09|10)", reply.message) and "in place of mlik" in reply.message
    assert [(each.label, each.group) for each in nose.folder.entries()] == [
        ("coffee", "2027-01-02"),
        ("milk", "2027-01-02"),
    ]
    with pytest.raises(BadInput, match="no reading"):
        await nose.do("label", label="tea", **{"from": "yesterday 9:00", "to": "10:00"})
    nose.daemon.history.store.path.unlink()
    await nose.do("train")
    await nose.finish()
    assert await sample(nose, room, "milk") == ["milk", "air"]


async def test_remove_restore_rename_and_start_afresh(taught):
    first, _ = (await taught.do("recordings")).recordings
    await taught.do("rename", old="COFFEE", new="=espresso")
    await taught.finish()
    assert set(taught.status.model.labels) == {"air", "=espresso", "banana"}
    await taught.do("clear")
    assert taught.status.model is None and taught.daemon.sensor("nose").baseline is None
    assert (await labels(taught), await labels(taught, removed=True)) == ([], ["=espresso", "banana"])
    await taught.do("restore", id=first.id)
    assert (await taught.do("recordings")).recordings == [first.model_copy(update={"label": "=espresso"})]
    await taught.do("remove", id=first.id)
    with pytest.raises(BadInput, match="no recording"):
        await taught.do("remove", id=first.id)
    assert taught.status.taught == {}
