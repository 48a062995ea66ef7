"""Opening a serial port."""

import errno
import os
import termios
from pathlib import Path

import pytest

from enose_drivers.errors import permission_cure
from enose_drivers.port import open_port


async def test_closing_it_leaves_dtr_up():
    board, line = os.openpty()
    modes = termios.tcgetattr(line)
    modes[2] |= termios.HUPCL
    termios.tcsetattr(line, termios.TCSANOW, modes)
    async with open_port(Path(os.ttyname(line)), 9600):
        pass
    assert not termios.tcgetattr(line)[2] & termios.HUPCL
    os.close(board)
    os.close(line)


@pytest.mark.parametrize(
    ("number", "group", "in_service", "cure"),
    [
        (errno.EPERM, "dialout", True, "add DeviceAllow=/dev/ttyS9 rw"),
        (errno.EACCES, "root", True, "udev rule"),
        (errno.EACCES, "uucp", True, "add SupplementaryGroups=uucp"),
        (errno.EACCES, "dialout", False, "usermod -aG dialout"),
    ],
)
def test_a_refusal_names_what_bars_the_way(monkeypatch, number, group, in_service, cure):
    monkeypatch.setattr(Path, "group", lambda _: group)
    monkeypatch.setattr(os, "environ", {"STATE_DIRECTORY": "/var/lib/enosed"} if in_service else {})
    assert cure in permission_cure(Path("/dev/ttyS9"), number)
