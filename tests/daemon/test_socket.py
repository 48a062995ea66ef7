import asyncio
import itertools
import json
import math
import stat
from contextlib import asynccontextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enosed.daemon import commands, server
from enosed.daemon.client import DaemonClient
from enosed.daemon.protocol import SOCKET, socket_address
from enosed.disk import InUse
from enosed.errors import BadInput
from support.daemon import open_nose, sniff, until

COFFEE = list(sniff("coffee"))


@asynccontextmanager
async def connected(nose, request):
    with socket_address(nose.daemon.state_dir) as address:
        reader, writer = await asyncio.open_unix_connection(address)
    writer.write(request if isinstance(request, bytes) else json.dumps(request).encode() + b"\n")
    try:
        yield reader
    finally:
        writer.transport.abort()


async def test_it_is_private_works_under_a_long_path_and_goes_with_the_daemon(tmp_path):
    state = tmp_path / ("long" * 50)
    async with open_nose(state):
        assert stat.S_IMODE((state / SOCKET).stat().st_mode) == 0o660
        assert stat.S_IMODE(state.stat().st_mode) & 0o007 == 0
        assert list((await asyncio.to_thread(DaemonClient(state).status)).sensors) == ["nose"]
    assert not DaemonClient(state).running() and not (state / SOCKET).exists()


async def test_a_second_daemon_is_refused_and_leaves_the_first_its_socket(nose):
    with pytest.raises(InUse, match="already running"):
        async with open_nose(nose.daemon.state_dir):
            pass
    assert DaemonClient(nose.daemon.state_dir).running()


@pytest.mark.parametrize(
    ("request_", "told"),
    [
        (b"status\n", "one line of JSON"),
        (b"\xff\xfe\n", "one line of JSON"),
        (b"[" * 10_000 + b"\n", "one line of JSON"),
        (b"x" * 20_000, "at most 16384 bytes"),
        ({"command": 3}, "one line of JSON"),
        ({"command": "rolback"}, "Did you mean 'rollback'"),
        ({"command": "rollback", "sensor": "noze"}, "Did you mean 'nose'"),
        ({"command": "stream", "sensor": ["nose"]}, "a name"),
        ({"command": "record", "sensor": "nose", "lable": "x"}, "Did you mean 'label'"),
        ({"command": "record", "sensor": "nose", "label": "x", "seconds": math.nan}, "seconds"),
        ({"command": "record", "sensor": "nose", "label": "x", "seconds": 1e9}, "86400"),
        ({"command": "record", "sensor": "nose", "label": "None"}, "Home Assistant reserves"),
        ({"command": "record", "sensor": "nose", "label": "x" * 101}, "longer than 100"),
        ({"command": "record", "sensor": "nose", "label": "\ud800"}, "one line of JSON"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
async def test_a_bad_request_is_refused_with_the_reason(nose, request_, told):
    async with connected(nose, request_) as reader:
        answer = json.loads(await reader.readline())
    assert (answer["event"], answer["status"]) == ("error", 2) and told in answer["message"]
    assert nose.status.recording is None


VALUES = st.none() | st.booleans() | st.floats() | st.text(max_size=4) | st.lists(st.text(max_size=2), max_size=2)
FIELDS = sorted({field for command in commands.COMMANDS.values() for field in command.model_fields})


@given(st.sampled_from(list(commands.COMMANDS)), st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3))
def test_any_arguments_give_a_command_or_a_refusal(name, arguments):
    try:
        assert isinstance(commands.parse(name, arguments), commands.COMMANDS[name])
    except BadInput as error:
        assert str(error).startswith(name)


async def test_a_refusal_over_mqtt_becomes_a_notice(nose):
    with pytest.raises(BadInput):
        await nose.daemon.execute("rollback", {"sensor": "nose"}, remote=True)
    assert [(notice.kind, "no earlier" in notice.message) for notice in nose.ears.notices] == [("failed", True)]


async def test_a_job_reports_progress_then_its_outcome(nose):
    async with connected(nose, {"command": "record", "sensor": "nose", "label": "coffee", "seconds": 4}) as reader:
        await reader.readline()
        await nose.play(COFFEE)
        *progress, reply = [json.loads(line) async for line in reader]
    assert [message["done"] for message in progress] == [0, 0.25, 0.5, 0.75, 1]
    assert (reply["event"], reply["kind"]) == ("reply", "recorded")


async def test_a_job_outlives_its_client(nose):
    async with connected(nose, {"command": "record", "sensor": "nose", "label": "coffee", "seconds": 50}) as reader:
        await reader.readline()
    await nose.play(COFFEE)
    assert "coffee: 50 s" in (await nose.finish()).message


@pytest.mark.parametrize("warmup", [0.0, 1800.0])
async def test_a_guided_recording_waits_with_its_client_and_ends_with_it(nose, warmup):
    await nose.play([COFFEE[0]._replace(warmup=warmup)])
    async with connected(nose, {"command": "record", "sensor": "nose", "label": "tea", "guided": True}) as reader:
        await reader.readline()
        await nose.play([COFFEE[1]._replace(warmup=warmup)])
        assert not nose.daemon.sensor("nose").jobs["recording"].stopping.is_set()
    assert (await nose.finish()).kind == "stopped" and nose.status.taught == {}


async def test_the_stream_gives_the_readings_as_they_were(nose):
    odd = COFFEE[2]._replace(values=np.full(16, np.nan), warmup=math.inf)
    taking = asyncio.create_task(
        asyncio.to_thread(lambda: list(itertools.islice(DaemonClient(nose.daemon.state_dir).readings("nose"), 3)))
    )
    await until(lambda: nose.daemon.bus.subscribers.get("nose"))
    await nose.play(sent := [*COFFEE[:2], odd])
    for got, reading in zip(await taking, sent, strict=True):
        assert (got.time, got.layout, got.warmup) == (reading.time, reading.layout, reading.warmup)
        assert np.array_equal(got.values, reading.values, equal_nan=True)


async def test_a_client_that_stops_reading_is_dropped(nose, monkeypatch):
    monkeypatch.setattr(server, "MAX_BACKLOG_BYTES", 10_000)
    async with connected(nose, {"command": "stream"}) as reader:
        await reader.readline()
        await nose.play(sniff("air", seconds=3000))
        await until(lambda: len(nose.daemon.bus.subscribers[None]) == 1)
    assert nose.status.readings == 3000


async def test_one_client_too_many_is_told_so(nose, monkeypatch):
    monkeypatch.setattr(server, "MAX_CLIENTS", 1)
    async with connected(nose, {"command": "stream"}) as first:
        await first.readline()
        async with connected(nose, b"") as second:
            assert "already has 1 clients" in json.loads(await second.readline())["message"]
