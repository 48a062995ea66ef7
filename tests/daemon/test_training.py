import os
import re
import resource
import signal
from pathlib import Path

import pytest

from enosed.daemon import trainer
from enosed.datasets import load_dataset
from enosed.errors import Failure
from support.command import enosed
from support.daemon import sniff, teach, until, write_config


async def child():
    """The training's process, once it has been made humble."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")

    def humble():
        pids = map(int, children.read_text().split())
        return [pid for pid in pids if os.getpriority(os.PRIO_PROCESS, pid) == trainer.NICENESS]

    return (await until(humble))[0]


@pytest.fixture
def scripted(monkeypatch):
    """Stand in for `enosed train`, to give the daemon a chosen model and a chosen comparison."""

    def script(model, no_worse):
        code = f"""
import json, shutil, sys
options = dict(word.split("=", 1) for word in sys.argv if "=" in word)
shutil.copy({str(model)!r}, options["--out"])
objection = "calls clean air a smell" if "--against" in options and not {no_worse} else None
print(json.dumps(dict(event="trained", summary="Scored", advice=[], objection=objection)))
"""
        monkeypatch.setattr(trainer, "ENOSED", (trainer.ENOSED[0], "-S", "-c", code))

    return script


async def test_pressing_train_shows_progress_and_ends_with_the_model_at_work(nose):
    shares = []

    def bar(event):
        shares.extend([nose.status.training.done] if nose.status.training else [])

    teach(nose.folder.dataset, ["coffee", "vanilla"])
    vanilla = list(sniff("vanilla"))
    with nose.daemon.bus.subscribed(bar):
        await nose.do("train")
        with pytest.raises(Failure, match="already under way"):
            await nose.do("train")
        await child()
        await nose.play(vanilla[:-1])
        assert nose.status.training and nose.status.readings == len(vanilla) - 1
        notice = await nose.finish()
    assert notice.kind == "trained" and nose.status.model.summary.rstrip(".") in notice.message
    assert any(0 < share < 1 for share in shares)
    await nose.play(vanilla[-1:])
    assert nose.status.verdict.answer.label == "vanilla"
    assert list(nose.folder.scratch.iterdir()) == []


async def test_a_correction_goes_from_the_history_into_the_next_model(nose, models):
    teach(nose.folder.dataset, ["coffee", "vanilla"])
    with pytest.raises(Failure, match="smelt nothing"):
        await nose.do("correct", label="coffee")
    await nose.activate(models[0])
    await nose.play(sniff({"coffee": 0.8, "grape": 0.2}))
    await nose.do("correct", label="coffee", group="day 3")
    assert (await nose.finish()).kind == "trained"
    assert nose.status.taught == {"coffee": 4, "vanilla": 3} and nose.status.model.id == nose.status.models[1]
    assert load_dataset(nose.folder.dataset).entries[-1].group == "day 3"


@pytest.mark.parametrize(
    ("command", "old", "no_worse", "kind", "told"),
    [
        ("refresh", 0, True, "trained", "active"),
        ("refresh", 0, False, "kept", "calls clean air a smell"),
        ("refresh", 1, True, "kept", "does not know grape"),
        ("train", 0, False, "trained", "active"),
        ("train", 1, True, "trained", "does not know grape; roll back"),
    ],
)
async def test_only_train_activates_whatever_the_score(nose, models, scripted, command, old, no_worse, kind, told):
    teach(nose.folder.dataset, ["coffee"], days=1)
    before = await nose.activate(models[old])
    scripted(models[1 - old], no_worse)
    await nose.do(command)
    notice = await nose.finish()
    assert notice.kind == kind and told in notice.message
    assert (nose.status.model.id == before) == (kind == "kept") and len(nose.status.models) == 2


async def test_training_waits_for_the_recording_under_way(nose, models, scripted):
    scripted(models[0], None)
    await nose.do("record", label="coffee", seconds=5)
    await nose.do("train")
    await until(lambda: "Waiting for the recording" in nose.status.training.step)
    await nose.play(sniff("coffee"))
    await nose.finish()
    assert [notice.kind for notice in nose.ears.notices] == ["recorded", "trained"]


async def test_a_refusal_says_what_to_do(nose):
    await nose.do("train")
    assert "no recordings yet" in (await nose.finish()).message
    teach(nose.folder.dataset, ["coffee"], days=1)
    load_dataset(nose.folder.dataset).entries[0].path.write_text("no numbers")
    await nose.do("train")
    notice = await nose.finish()
    assert notice.kind == "failed" and notice.message.startswith(str(nose.folder.dataset))


@pytest.mark.parametrize("ending", ["stopped", "failed"])
async def test_a_stopped_or_killed_training_leaves_the_model_and_no_process(nose, models, ending):
    teach(nose.folder.dataset, ["coffee", "grape"])
    before = await nose.activate(models[0])
    await nose.do("train")
    pid = await child()
    if ending == "stopped":
        await nose.do("stop")
    else:
        os.kill(pid, signal.SIGKILL)
    assert (await nose.finish()).kind == ending
    assert nose.status.model.id == before and not Path(f"/proc/{pid}").exists()


def test_a_model_that_cannot_be_written_is_named_with_the_cure(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    config = write_config(tmp_path, sniff("air"))
    teach(tmp_path / "state/sensors/tape/dataset", ["coffee", "vanilla"])
    said = enosed("refresh", "tape", "-c", config, status=1, preexec_fn=limit).stderr
    assert re.search(r"state/sensors/tape/\S+: File too large. Make room on its disk", said)
