"""The paths that a caller passes. Replay needs no more than this, so it imports nothing of datasets or training."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile

from enosed.errors import BadInput

AnyPath = str | PathLike[str]


def as_path(given: object, name: str, other: str = "") -> Path:
    if not isinstance(given, str | PathLike):
        raise TypeError(f"{name} must be a path{other and ' or '}{other}, not {type(given).__name__}.")
    return Path(given)


def make_room(path: Path) -> Path:
    """Raises if the file cannot be written, which a command wants to know before the work rather than after it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Choose a place that you may write to.") from None
    return path
