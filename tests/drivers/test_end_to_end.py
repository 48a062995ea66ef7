"""The whole job over each simulator, through the real drivers. It proves plumbing, not accuracy."""

import math
import re

import pytest
from structlog.testing import capture_logs

from enosed.demo.rig import open_rig
from support.command import enosed
from support.daemon import in_process, until
from support.sensors import bme688, chempro


@pytest.mark.parametrize(
    ("name", "labels", "rise", "seconds", "purge"),
    [("bench", ("coffee", "grape"), 40, 30, 120), ("fridge", ("banana", "chicken"), 240, 200, 700)],
)
async def test_record_train_activate_and_a_right_verdict(tmp_path, name, labels, rise, seconds, purge):
    async with open_rig(tmp_path, None, (math.inf, math.inf)) as stage:
        nose = getattr(stage, name)
        bring, remove = (
            (stage.scents.present, stage.scents.purge) if name == "bench" else (stage.foods.put, stage.foods.empty)
        )
        await nose.play(2 * rise)
        await nose.do("reset_baseline")

        async def with_each_label(action):
            for label in labels:
                bring(label, nose.now)
                await nose.play(rise)
                yield await action(label)
                remove(nose.now)
                await nose.play(purge)

        for day in ("monday", "tuesday"):
            async for told in with_each_label(lambda label, day=day: nose.record(label, seconds, group=day)):
                assert told.startswith("Recorded")
        await nose.do("activate", model=await nose.train())

        async def verdict(_):
            await nose.play(seconds)
            return nose.daemon.status(name).verdict.answer.label

        assert tuple([label async for label in with_each_label(verdict)]) == labels
        assert not nose.daemon.status(name).counters.get("dropped_cycles")
    assert not stage.chip.heating


async def test_unplugged_sensors_go_offline_say_why_once_and_return_unaided(tmp_path):
    rig = bme688()
    with chempro(tmp_path) as (device, bench), capture_logs() as logs:
        bench.timeout = rig.driver.timeout = 1e9
        device.clock.speed = rig.clock.speed = 200
        async with in_process(tmp_path / "state", bench=lambda _: bench, fridge=lambda _: rig.driver) as daemon:

            def online():
                return {daemon.status(name).online for name in daemon.sensors}

            await until(lambda: online() == {True})
            device.unplug()
            rig.bus.chips = {}
            await until(lambda: "is not there" in (daemon.status("bench").problem or ""))
            await until(lambda: "no sensor answers" in (daemon.status("fridge").problem or ""))
            outage = rig.clock.now()
            await until(lambda: rig.clock.now() > outage + 0.3)  # only further attempts move this clock
            assert online() == {False}
            device.plug()
            rig.bus.chips = {0x76: rig.chip}
            await until(lambda: online() == {True})
    reasons = [entry["reason"] for entry in logs if entry["event"] == "offline"]
    assert 2 <= len(reasons) == len(set(reasons)) <= 4


def test_the_demo_shows_what_it_tells_of(tmp_path):
    shown = enosed("demo", cwd=tmp_path).stdout
    bench, fridge = (re.findall(rf"enosed/demo/{name}/verdict +(.*)", shown) for name in ("bench", "fridge"))
    named = [re.split(r" \(|:", verdict)[0] for verdict in bench if not verdict.startswith("air")]
    assert list(dict.fromkeys(named)) == [
        *("cinnamon", "coffee", "grape", "lemon peel", "pineapple", "strawberry"),
        *("not recognised", "vanilla"),
    ]
    for start in ("fruit / banana / fresh", "fruit / banana / rotten", "fruit, the rest unclear"):
        assert any(verdict.startswith(start) for verdict in fridge), shown
    assert set(re.findall(r"/phase +(\w+)", shown)) == {"warming", "baseline", "transient", "stable", "recovering"}
    assert "says nothing about accuracy" in shown
    assert not list(tmp_path.iterdir())
