"""A text file as lines, within the stated limits."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from enose_drivers.errors import BadFile

MIB = 2**20
MAX_TEXT_BYTES = 64 * MIB
MAX_LINE = 64 * 1024
MAX_LINES = 3_000_000
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Characters that would steer a terminal, or cannot be encoded."""

_LINE = re.compile(r"[^\r\n]*(?:\r{0,2}\n|\r|$)")


def open_file(path: Path, limit: int) -> BinaryIO:
    try:
        if path.stat().st_size > limit:
            raise BadFile(f"{path} is larger than {limit // MIB} MiB, the limit for its kind. Split it.")
        if not path.is_file():
            raise BadFile(f"{path} is not a regular file. Name a file.")
        return path.open("rb")
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}. Check the path.") from None


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    with open_file(path, limit) as file:
        return file.read()


def decode(data: bytes) -> str:
    """By its byte-order mark, else as UTF-8, else as Excel saves CSV in the West. Never by statistics."""
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""


def split_lines(text: str, name: str) -> Iterator[str]:
    """The lines without their ends, one at a time, so that a large file is not held twice."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise BadFile(f"{name} has more than {MAX_LINES:,} lines, the limit for a table. Split it.")
    for number, found in enumerate(_LINE.finditer(text), 1):
        if found.end() - found.start() > MAX_LINE:
            raise BadFile(f"{name}, line {number} is longer than {MAX_LINE:,} characters. Is this a table?")
        if line := found[0]:
            yield line.rstrip("\r\n")


def printable(text: str) -> str:
    return CONTROL.sub("\ufffd", text)
