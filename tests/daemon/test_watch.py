import io
import os
import pty
import select
import signal
import subprocess

import pytest
from rich.console import Console

from enosed.cli.watch import Board, sparkline
from enosed.daemon.server import Forwarder
from support.command import ENOSED
from support.daemon import DEADLINE, running, sniff, write_config


def test_a_sparkline_spans_its_values_and_shows_gaps():
    assert sparkline([0, 7, None, 3]) == "▁█ ▄"
    assert sparkline([5, 5]) == "▁▁"
    assert sparkline([-1e308, 1e308]) == "▁█"


@pytest.mark.parametrize(("width", "height"), [(80, 24), (160, 50), (40, 14)])
async def test_the_screen_fits_and_shows_channels_phase_and_votes(nose, models, width, height):
    board = Board()
    with nose.daemon.bus.subscribed(Forwarder(nose.daemon, None, board.take)):
        await nose.activate(models[0])
        await nose.do("record", label="[bold]x[/bold]")
        await nose.play(sniff("coffee"))
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(board)
    screen = console.file.getvalue().rstrip()
    assert len(screen.splitlines()) <= height
    assert all(word in screen for word in ("nose  stable", "qda: coffee", "[bold]x[/bold]"))
    assert "IMS_abs15" in screen or "more channels" in screen


def test_it_draws_on_a_terminal_and_ends_at_ctrl_c(tmp_path):
    config = write_config(tmp_path, sniff("air", seconds=3000), speed=20)
    ours, theirs = pty.openpty()
    command, environment = [ENOSED, "watch", "-c", config], os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    with running(config), subprocess.Popen(command, stdout=theirs, env=environment) as watcher:
        try:
            drawn = b""
            while "█".encode() not in drawn:
                assert select.select([ours], [], [], DEADLINE)[0]
                drawn += os.read(ours, 65536)
            watcher.send_signal(signal.SIGINT)
            while watcher.poll() is None:
                if select.select([ours], [], [], 0.05)[0]:
                    os.read(ours, 65536)
            assert watcher.returncode == 0 and b"IMS_abs1" in drawn
        finally:
            watcher.kill()
            os.close(ours)
            os.close(theirs)
