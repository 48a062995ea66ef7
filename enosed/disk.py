"""Writing a file so that a power cut leaves either the old one or the new one, and locking a folder."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from enosed.errors import Failure


class InUse(Failure):
    """Another process holds a lock. It may be gone in a moment."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a hidden `.*.tmp` file beside `path`, which takes its place if the block ends well."""
    draft = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # a failed write names no file
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


@contextmanager
def open_folder(folder: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(folder, flags | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    with open_folder(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def locked(folder: Path, refusal: str | None = None) -> Iterator[None]:
    """Lock the folder itself, which needs no room on the disk. It waits, or with a `refusal` raises `InUse`."""
    with open_folder(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise InUse(refusal) from None
        yield
