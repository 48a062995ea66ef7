"""An error says whose fault it is."""

from pathlib import Path


class BadFile(Exception):
    """A file cannot be read as it is. The message names the file, the place and the cure."""


class DeviceError(Exception):
    """A device is missing, silent or misbehaving. The message says why and what may cure it; retrying is safe."""


class DeviceLost(DeviceError):
    """The device was there a moment ago, so the settings are right and it is worth waiting for."""


def permission_cure(node: Path) -> str:
    """What to tell a user who may not open a device."""
    try:
        group = node.group()
    except (OSError, KeyError):
        group = "root"
    if group == "root":
        return f"no permission to open {node}; give it to a group of yours with a udev rule"
    return f"no permission to open {node}; run `sudo usermod -aG {group} $USER` and log in again"
