"""One line of the doctor's report."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    """A note is worth knowing, but the nose works."""
    subject: str
    text: str
    """For a problem, it includes the cure."""
