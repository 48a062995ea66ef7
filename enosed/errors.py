"""An error says whose fault it is, and that decides the exit status."""

import errno

from enose_drivers.errors import BadFile, DeviceError
from enose_models.errors import ModelError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class BadInput(Exception):
    """The user's file, setting or command is wrong. The message names the place and the cure."""


class Failure(Exception):
    """The input was fine, but the job could not be done."""


INPUT_ERRORS = (BadInput, BadFile, ModelError)
"""These end a command with status 2."""

FAILURES = (Failure, DeviceError, OSError)
"""These end a command with status 1."""

EXPECTED = (*INPUT_ERRORS, *FAILURES)
"""Their messages are written for users. Anything else is a bug."""


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        cure = (
            "Make room on its disk, or lift the limit." if error.errno in _NO_ROOM else "Check the path and the disk."
        )
        return f"{error.filename}: {error.strerror}. {cure}"
    bug = f"A fault in enosed itself: {error!r}. Please report it with the log."
    return str(error) if isinstance(error, EXPECTED) else bug


def exit_status(error: BaseException) -> int:
    return 2 if isinstance(error, INPUT_ERRORS) else 1
