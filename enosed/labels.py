"""Users' own words for smells: labels, categories, freshness levels and groups."""

import re
import unicodedata

from enose_drivers.text import CONTROL
from enose_models.taxonomy import AIR
from enosed.errors import BadInput

__all__ = ["AIR", "MAX_LENGTH", "RESERVED", "Spellings", "clean", "key", "slug", "tidy"]

MAX_LENGTH = 100
RESERVED = frozenset({"none", "unknown", "unavailable"})
"""Home Assistant shows these as its own states."""
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\u200b\ufeff]")


def tidy(text: str) -> str:
    """The text on one line, without stray spaces or control characters."""
    return " ".join(CONTROL.sub(" ", _UNSEEN.sub("", unicodedata.normalize("NFC", text))).split())


def key(word: str) -> str:
    """What two spellings of one word have in common."""
    return unicodedata.normalize("NFKC", tidy(word)).casefold()


def clean(text: str, what: str = "label") -> str:
    """The word as it is stored and shown. Raises `BadInput` if it cannot serve."""
    word = tidy(text)
    if not word:
        raise BadInput(f"The {what} is empty. Give it a name.")
    if len(word) > MAX_LENGTH:
        raise BadInput(f"The {what} {word[:20]!r}... is longer than {MAX_LENGTH} characters. Shorten it.")
    if key(word) in RESERVED:
        raise BadInput(f"The {what} {word!r} is a word that Home Assistant reserves. Choose another.")
    return AIR if key(word) == AIR else word


def slug(word: str) -> str:
    """The word as one part of a path, on any file system. Different words can share a slug."""
    return re.sub(r"\W+", "-", key(word)).strip("-").encode()[:60].decode(errors="ignore") or "x"


class Spellings:
    """Gives every spelling of a word the first one that it met."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __call__(self, word: str) -> str:
        return self._first.setdefault(key(word), word)
