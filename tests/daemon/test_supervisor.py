import asyncio
import itertools

from enose_drivers.driver import Driver
from enose_drivers.errors import DeviceError
from enosed.backoff import LONGEST_WAIT, REASONS_TOLD, Backoff
from enosed.bus import NewReading
from enosed.core.events import PhaseChange
from enosed.daemon.supervisor import HUNG_AFTER
from support.daemon import Feed, VirtualClock, in_process, open_nose, sniff, until

AIR = list(sniff("air"))


class Plug(Driver):
    """One reading a second while it is plugged in."""

    trouble = None

    def __call__(self, context):
        super().__init__(context)
        self.attempts = []
        return self

    def __init__(self):
        pass

    async def readings(self):
        clock = self.context.clock
        self.attempts.append(clock.now())
        for reading in itertools.cycle(AIR):
            if self.trouble:
                raise self.trouble
            yield reading._replace(time=clock.now())
            await clock.sleep(1)


def said(logs, sensor):
    return [line["event"] for line in logs if line.get("sensor") == sensor and line["event"].endswith("line")]


async def test_an_unplugged_sensor_says_why_once_backs_off_and_returns_unaided(tmp_path, logs):
    clock, loose, sound = VirtualClock(), Plug(), Plug()
    async with in_process(tmp_path, clock, loose=loose, sound=sound) as daemon:
        await clock.advance(10)
        loose.trouble = DeviceError("unplugged")
        await clock.advance(900)
        status = daemon.status("loose")
        assert (status.online, status.problem, status.phase) == (False, "unplugged", None)
        assert daemon.healthy
        waits = [later - earlier for earlier, later in itertools.pairwise(loose.attempts[1:])]
        assert waits[0] < 2 and waits[:6] == sorted(waits[:6]) and 45 < waits[-1] <= LONGEST_WAIT
        loose.trouble = None
        await clock.advance(LONGEST_WAIT)
        assert daemon.status("loose").online and daemon.status("loose").problem is None
        assert daemon.status("sound").readings == clock.now() + 1
    assert said(logs, "loose") == ["online", "offline", "online"]
    assert said(logs, "sound") == ["online"]


async def test_a_bug_in_a_driver_is_survived_and_logged_once(tmp_path, logs):
    clock, buggy = VirtualClock(), Plug()
    buggy.trouble = KeyError("oops")
    async with in_process(tmp_path, clock, buggy=buggy) as daemon:
        await clock.advance(100)
        assert "KeyError" in daemon.status("buggy").problem and len(buggy.attempts) > 5
    assert [line["exc_info"] for line in logs if line["event"] == "offline"] == [buggy.trouble]


async def test_a_silent_driver_is_closed_and_opened_again(tmp_path):
    clock = VirtualClock()
    async with open_nose(tmp_path, clock) as nose:
        nose.feed.timeout = 30
        await nose.play(AIR[:1])
        await clock.advance(29)
        assert nose.status.online
        await clock.advance(5)
        assert "No reading for 30 s" in nose.status.problem
        assert (nose.feed.closed, nose.feed.opened) == (1, 2)


async def test_a_driver_that_will_not_let_go_starves_the_watchdog(tmp_path):
    freed = asyncio.Event()

    class Wedged(Driver):
        async def readings(self):
            try:
                yield AIR[0]
                await asyncio.Event().wait()
            finally:
                await freed.wait()

    clock = VirtualClock()
    async with in_process(tmp_path, clock, bus=Wedged) as daemon:
        await clock.advance(60)
        assert not daemon.status("bus").online and daemon.healthy
        await clock.advance(HUNG_AFTER)
        assert not daemon.healthy
        freed.set()
        await clock.advance(5)
        assert daemon.healthy


async def test_a_source_that_ends_is_not_opened_again(tmp_path):
    clock = VirtualClock()
    async with open_nose(tmp_path, clock) as nose:
        await nose.play([AIR[0], None])
        await clock.advance(600)
        assert (nose.status.online, nose.feed.opened, nose.daemon.healthy) == (False, 1, True)


async def test_no_verdict_outlives_an_outage(nose, models):
    await nose.activate(models[0])
    await nose.play(coffee := list(sniff("coffee")))
    assert nose.status.verdict.answer.label == "coffee"
    await nose.play([DeviceError("unplugged")])
    await until(lambda: not nose.status.online)
    nose.ears.events.clear()
    await nose.play([coffee[-1]._replace(time=200.0)])
    assert nose.status.online and nose.status.verdict is None
    assert all(isinstance(event, PhaseChange) for event in nose.ears.events)


async def test_a_failing_listener_harms_nobody(nose, logs):
    def clumsy(event):
        if isinstance(event, NewReading):
            raise ValueError

    with nose.daemon.bus.subscribed(clumsy):
        await nose.play(AIR)
    assert len(nose.ears.readings) == len(AIR) and nose.feed.opened == 1
    assert [line["event"] for line in logs].count("a subscriber failed") == 1


async def test_a_reload_restarts_only_what_changed(tmp_path):
    feeds = {"same": Feed(), "changed": Feed(), "gone": Feed()}
    async with in_process(tmp_path, **feeds) as daemon:
        await until(lambda: all(feed.opened for feed in feeds.values()))
        settings = daemon.config.sensors["same"]
        sensors = {"same": settings, "changed": settings.model_copy(update={"baud": 9600})}
        await daemon.reload(daemon.config.model_copy(update={"sensors": sensors}))
        await feeds["changed"].play(AIR[:1])
        assert list(daemon.sensors) == ["same", "changed"] and daemon.status("changed").online
        assert [(feed.opened, feed.closed) for feed in feeds.values()] == [(1, 0), (2, 1), (1, 1)]


async def test_a_loose_plug_or_a_changing_message_does_not_fill_the_log():
    clock = VirtualClock()
    backoff, lines = Backoff(clock), 0
    for attempt in range(100):
        lines += backoff.connected() + backoff.failed(f"bad frame at {attempt}")
        await clock.advance(5)
    assert lines == 2 * REASONS_TOLD
    backoff.connected()
    await clock.advance(3600)
    assert backoff.failed("bad frame at 0")
