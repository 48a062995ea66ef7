import asyncio
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_drivers.errors import BadFile
from enose_drivers.reading import Layout
from enose_drivers.sim.scents import Bench
from enose_models.errors import ModelError
from enosed import registry as registries
from enosed.core.events import Phase, Verdict
from enosed.daemon.state import SensorFolder
from enosed.errors import BadInput
from enosed.registry import Registry
from support.command import enosed
from support.daemon import open_nose, running, sniff, wait_until, write_config

COFFEE = list(sniff("coffee", seconds=120))
OTHER_LAYOUT = Layout(tuple(f"mq{number}" for number in range(16)))
OTHER_SENSOR = [reading._replace(layout=OTHER_LAYOUT) for reading in COFFEE]


async def test_a_swap_takes_effect_at_the_next_reading_and_a_rollback_undoes_it(nose, models):
    await nose.play(COFFEE[:100])
    assert nose.status.phase is Phase.STABLE and nose.status.verdict is None
    first = await nose.activate(models[0])
    await nose.play(COFFEE[100:101])
    second = await nose.activate(models[1])
    await nose.play(COFFEE[101:102])
    await nose.do("rollback")
    await nose.play(COFFEE[102:103])
    verdicts = [(event.time, event.model) for event in nose.ears.events if isinstance(event, Verdict)]
    assert verdicts == [(100, first), (101, second), (102, first)]
    assert nose.status.models == (first, second)
    with pytest.raises(BadInput, match="no earlier model"):
        await nose.do("rollback")


async def test_the_active_model_outlives_a_restart(tmp_path, models):
    async with open_nose(tmp_path) as nose:
        await nose.activate(models[1])
        active = await nose.activate(models[0])
    async with open_nose(tmp_path) as nose:
        await nose.play(COFFEE)
        assert (nose.status.verdict.model, nose.status.verdict.answer.label) == (active, "coffee")


async def test_a_damaged_model_is_refused_and_the_old_one_serves_on(nose, models):
    registry = Registry(nose.folder.models)
    damaged, active = await nose.activate(models[0]), await nose.activate(models[1])
    registry.path(damaged).write_bytes(models[0].read_bytes()[:-200])
    for command, arguments in {"rollback": {}, "activate": {"model": damaged}}.items():
        with pytest.raises(ModelError, match=damaged):
            await nose.do(command, **arguments)
    await nose.play(COFFEE)
    assert nose.status.verdict.model == registry.index().active == active


async def test_a_model_for_other_channels_is_refused_also_before_the_first_reading_of_a_run(tmp_path, models):
    for readings in (OTHER_SENSOR, []):
        async with open_nose(tmp_path) as nose:
            await nose.play(readings)
            with pytest.raises(ModelError, match="IMS_abs1"):
                await nose.activate(models[0])
            assert Registry(nose.folder.models).index().active is None


async def test_a_mismatch_that_could_not_be_known_leaves_the_phases_and_says_why(nose, models):
    await nose.activate(models[0])
    await nose.play(OTHER_SENSOR)
    assert nose.status.model is None and "IMS_abs1" in nose.status.model_problem
    assert nose.status.phase is Phase.STABLE and nose.status.verdict is None
    await nose.play(COFFEE)
    assert nose.status.model_problem is None and nose.status.verdict.answer.label == "coffee"


@pytest.mark.parametrize("victim", ["index.json", "*.enose"])
async def test_damage_on_the_disk_does_not_stop_a_start_and_an_activation_repairs_it(tmp_path, models, victim):
    async with open_nose(tmp_path) as nose:
        await nose.activate(models[0])
    next(nose.folder.models.glob(victim)).write_text("?")
    async with open_nose(tmp_path) as nose:
        assert str(nose.folder.models) in nose.status.model_problem
        active = await nose.activate(models[0])
        assert (nose.status.model.id, nose.status.model_problem) == (active, None)


@pytest.mark.parametrize("name", ["../outside", "{outside}", "index"])
async def test_a_command_cannot_name_a_file(nose, models, name):
    outside = nose.folder.path / "outside.enose"
    outside.write_bytes(models[0].read_bytes())
    with pytest.raises(BadInput):
        await nose.do("activate", model=name.format(outside=outside.with_suffix("")))
    assert nose.status.model is None


async def test_commands_at_once_leave_the_index_and_the_daemon_agreed(nose, models):
    ids = [await nose.activate(path) for path in models]
    await asyncio.gather(*(nose.do("activate", model=model_id) for model_id in ids * 5))
    assert nose.status.model.id == Registry(nose.folder.models).index().active


def test_a_word_that_home_assistant_reserves_is_refused(tmp_path, models, monkeypatch):
    class Renamed:
        id, categories, labels, freshness_levels = "2027-01-02-3f9a", (), ("milk", "Unknown"), ()

    monkeypatch.setattr(registries, "load_model", lambda path: Renamed)
    with pytest.raises(ModelError, match="'Unknown' is a word that Home Assistant reserves"):
        Registry(tmp_path).store(models[0])
    assert list(tmp_path.iterdir()) == []


def test_a_dead_draft_is_swept_and_a_copy_under_way_is_not(tmp_path):
    class Slow(io.BytesIO):
        def read(self, size):
            folder.sweep()
            return super().read(size)

    folder = SensorFolder(tmp_path)
    Registry(folder.models).copy_in("a", Slow(b"model"))
    (folder.models / ".dead.tmp").touch()
    folder.sweep()
    assert [path.read_bytes() for path in folder.models.iterdir()] == [b"model"]


def test_a_newer_index_is_not_written_over(tmp_path):
    (tmp_path / "index.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(BadFile, match="format 2"):
        Registry(tmp_path).activate("a")


@given(
    st.lists(st.tuples(st.sampled_from(["activate", "shelve", "roll back"]), st.sampled_from("abcdef")), max_size=12)
)
def test_the_cap_holds_and_the_active_model_is_never_dropped(tmp_path_factory, moves):
    registry, expected = Registry(tmp_path_factory.mktemp("models")), None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registries, "MAX_MODELS", 3)
        patch.setattr("os.fsync", lambda descriptor: None)
        for move, model_id in moves:
            if move != "roll back":
                registry.copy_in(model_id, io.BytesIO())
                registry.activate(model_id) if move == "activate" else registry.tidy()
                expected = model_id if move == "activate" else expected
            elif len(registry.index().history) > 1:
                expected = registry.previous()
                registry.roll_back()
            index = registry.index()
            assert index.active == expected and len(index.models) <= 3
            assert all(registry.path(known).exists() for known in index.history)


def test_the_configured_min_confidence_reaches_the_verdicts(tmp_path, models):
    config = write_config(tmp_path, sniff("coffee"))
    config.write_text(config.read_text() + "min_confidence = 0.9999\n")
    enosed("models", "activate", "tape", models[0], "-c", config)
    with running(config) as daemon:
        wait_until(lambda: daemon.status()["ended"])
    assert "withheld=" in daemon.log() and "label=coffee" not in daemon.log()
    assert "coffee (" in enosed("replay", tmp_path / "tape.csv", "--model", models[0]).stdout
    assert (
        "coffee ("
        not in enosed("replay", tmp_path / "tape.csv", "--model", models[0], "--min-confidence", 0.9999).stdout
    )


async def test_the_daemon_gives_the_events_of_a_replay(nose, models, tmp_path):
    await nose.activate(models[1])
    bench = Bench()
    bench.present("grape", 40, 120)
    bench.present("coffee", 300, 380)
    write_config(tmp_path, recording := bench.record(500))
    await nose.play(recording)
    replayed = enosed("replay", tmp_path / "tape.csv", "--model", models[1], "--json").stdout.splitlines()
    live = [event.as_dict() for event in nose.ears.events]
    assert live == [json.loads(line) | {"source": "nose"} for line in replayed]
    assert {"grape", "coffee"} <= {event.get("label") for event in live}
