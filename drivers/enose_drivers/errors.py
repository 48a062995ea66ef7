"""An error says whose fault it is."""

import errno
import os
from pathlib import Path


class BadFile(Exception):
    """A file cannot be read as it is. The message names the file, the place and the cure."""


class DeviceError(Exception):
    """A device is missing, silent or misbehaving. The message says why and what may cure it; retrying is safe."""


class DeviceLost(DeviceError):
    """The device was there a moment ago, so the settings are right and it is worth waiting for."""


def permission_cure(node: Path, number: int | None) -> str:
    """What to tell a user who may not open a device. Its mode refuses with EACCES, and systemd's policy with EPERM."""
    try:
        group = node.group()
    except (OSError, KeyError):
        group = "root"
    if number == errno.EPERM:
        cure = (
            f"the service's unit bars it, so run `sudo systemctl edit enosed` and add DeviceAllow={node.resolve()} rw"
        )
    elif group == "root":
        cure = "it belongs to root, so give it to a group with a udev rule, as the installer does for I²C"
    elif "STATE_DIRECTORY" in os.environ:
        cure = f"run `sudo systemctl edit enosed` and add SupplementaryGroups={group}"
    else:
        cure = f"run `sudo usermod -aG {group} $USER` and log in again"
    return f"no permission to open {node}; {cure}"
