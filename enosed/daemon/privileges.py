"""Working on the service's state under sudo, without leaving files that only root can change."""

import atexit
import grp
import os
import pwd
from contextlib import suppress
from pathlib import Path

import pydantic

DEVICE_GROUPS = ("i2c", "dialout")
"""The service is given these by its unit, so its user need not be a member."""
INSTALLATION = (os.__file__, pydantic.__file__, __file__)


def become_owner(folder: Path) -> None:
    """Under sudo, turn for good into the user who owns `folder` or its nearest parent, so that no file is root's.

    Open the user's own files first: the owner may not be able to. If the owner cannot even read this installation, the
    process stays root, and hands over its files as it ends.
    """
    if os.geteuid() != 0:
        return
    owner = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()).stat()
    if owner.st_uid == 0:
        return
    groups = [group.gr_gid for group in grp.getgrall() if group.gr_name in DEVICE_GROUPS]
    with suppress(KeyError):
        groups += os.getgrouplist(pwd.getpwuid(owner.st_uid).pw_name, owner.st_gid)
    os.setgroups(groups)
    os.setgid(owner.st_gid)
    os.setresuid(owner.st_uid, 0, 0)  # os.access answers for the first of the three
    if all(os.access(path, os.R_OK) for path in INSTALLATION):
        os.setuid(owner.st_uid)
    else:
        os.setuid(0)
        atexit.register(_hand_over, folder, owner.st_uid)


def _hand_over(folder: Path, user: int) -> None:
    """No link is followed, as the folder's owner could have aimed one anywhere."""
    for _, _, files, parent in os.fwalk(folder) if folder.exists() else ():
        for name in (".", *files):
            with suppress(OSError):
                found = os.stat(name, dir_fd=parent, follow_symlinks=False)
                if found.st_uid == 0 and (name == "." or found.st_nlink == 1):
                    os.chown(name, user, -1, dir_fd=parent, follow_symlinks=False)
