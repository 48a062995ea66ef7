"""Picking values out of Bosch's JSON files, which can be huge, cut off, or not quite JSON.

A JSON parser stops at the first `nan` or torn write, and loses the hours after it. These lose one row.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from enose_drivers.files.results import NothingToRead, ParseResult
from enose_drivers.reading import Floats
from enose_drivers.text import MIB

_DECODER = json.JSONDecoder(strict=False)
_ROW = re.compile(rb"\[([^\[\]{}]{1,2000})\]")
_END = re.compile(rb'[\[\]],?\](?:\}|,")')
_BLOCK = MIB
_MAX_DAMAGED = 10_000
_FLAT_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\]|\\.){0,2000}+"){1,1000}+\}')
_LITERALS = ((b"true", b"1"), (b"false", b"0"), (b"null", b"nan"), (b"ovf", b"nan"))


def value_of(key: str, text: str) -> Any:
    """The value of the first member with this key, if that is whole and under 1 MiB; else None."""
    found = re.search(rf'"{key}"\s*:\s*', text)
    try:
        return _DECODER.raw_decode(text[found.end() : found.end() + MIB])[0] if found else None
    except (ValueError, RecursionError):
        return None


def objects(text: str) -> Iterator[dict[str, Any]]:
    """Each object that holds no other object."""
    for found in _FLAT_OBJECT.finditer(text):
        try:
            yield _DECODER.decode(found[0])
        except (ValueError, RecursionError):
            continue


def rows(file: BinaryIO, key: str, width: int, contents: ParseResult) -> Iterator[Floats]:
    """The rows of the array of arrays of numbers under `key`, in blocks."""
    whole, damaged, rest, end = 0, 0, b"", None
    for block in _blocks_after(file, f'"{key}"'.encode()):
        text = rest + block.translate(None, b" \t\r\n")
        # The row in hand waits for the next block, as the array's end may straddle the two.
        end = _END.search(text)
        cut = end.start() + 1 if end else max(text.rfind(b"["), len(text) - 4000, 0)
        found, rest = _ROW.findall(text, 0, cut), text[cut:]
        yield (values := _numbers(found, width))
        whole, damaged = whole + len(values), damaged + len(found) - len(values)
        if end or damaged > _MAX_DAMAGED:
            break
    if damaged and not whole:
        raise NothingToRead(f"{contents.name} holds no row of {width} numbers, as dataColumns lists. Export it again.")
    if damaged:
        contents.warn(f"{damaged} damaged row(s) skipped")
    if not end:
        yield _numbers(_ROW.findall(rest), width)
        contents.warn("the file is cut off or damaged; it was read up to its last whole row")


def _blocks_after(file: BinaryIO, marker: bytes) -> Iterator[bytes]:
    text = b""
    while marker not in text:
        if not (block := file.read(_BLOCK)):
            return
        text = text[-len(marker) :] + block
    yield text.partition(marker)[2]
    yield from iter(lambda: file.read(_BLOCK), b"")


def _numbers(texts: list[bytes], width: int) -> Floats:
    joined = b"\n".join(text for text in texts if text.count(b",") == width - 1)
    for literal, number in _LITERALS:
        joined = joined.replace(literal, number)
    lines = joined.replace(b'"', b"").decode("latin-1").split("\n")
    try:
        return np.loadtxt(lines, delimiter=",", comments=None, ndmin=2) if joined else np.empty((0, width))
    except ValueError:
        return np.array([row for line in lines if (row := _row(line))]).reshape(-1, width)


def _row(line: str) -> list[float] | None:
    try:
        return [float(cell) for cell in line.split(",")]
    except ValueError:
        return None
