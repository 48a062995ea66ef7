"""`.udf`, the BME690 kit's binary log: a text header that lists fields, then items of an id and a value."""

import re
import struct
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from enose_drivers.files.bosch import kit, tags
from enose_drivers.files.heater_steps import CycleCollector, Setups
from enose_drivers.files.results import NothingToRead, ParseResult, Stream
from enose_drivers.text import MIB, open_file

_TIME, _SENSOR = 0xFF00, 40
_MEASURED = (_SENSOR, 26, 9, 6, 8, 7)  # then step, ohms, temperature, humidity, pressure
_OPTIONAL = (_TIME, 44, 45, 41)  # then label tag, error code, chip
_FIELD = re.compile(rb"^(\d{1,5}): [^\r\n]*?: (\d{1,3}): ([\w,]+):", re.MULTILINE)
_TYPES = {b"f": "f", b"u8": "B", b"s8": "b", b"u16": "H", b"s16": "h", b"u32": "I", b"s32": "i"}
_LONGEST_ROW = 4096


class _Shape(NamedTuple):
    """The items of one row. Rows are nearly all alike, so one unpacking reads each."""

    ids: tuple[int, ...]
    layout: struct.Struct
    pick: "itemgetter[Any] | None"


def read_udf(path: Path, contents: ParseResult) -> list[Stream]:
    session = CycleCollector(contents, "bme690", _setups_beside(path, contents))
    with open_file(path, kit.MAX_BYTES) as file:
        header, blank, _ = file.read(MIB).partition(b"\r\n\r\n\r\n")
        formats = {int(id_): _format(int(size), type_) for id_, size, type_ in _FIELD.findall(header)} | {_TIME: "Q"}
        if not blank or any(formats.get(id_, "s").endswith("s") for id_ in _MEASURED):
            raise NothingToRead(f"{path} is not a BME690 kit's .udf: its header is cut off or lists no gas readings.")
        file.seek(len(header) + len(blank))
        seconds = 0.0
        for sensor, step, gas, *air, nanoseconds, tag, error, chip in _rows(file, formats, contents):
            seconds = nanoseconds / 1e9 if nanoseconds else seconds  # two rows can share one time item
            session.add(sensor, seconds, step, gas, air[0], air[1], air[2], tag, error, 0, chip)
    names = tags.read_names(path, contents)
    return session.finish(lambda numbers: tags.name_tags(numbers, names))


def _format(size: int, type_: bytes) -> str:
    code = _TYPES.get(type_)
    return code if code and struct.calcsize(f"<{code}") == size else f"{size}s"


def _rows(file: BinaryIO, formats: dict[int, str], contents: ParseResult) -> Iterator[tuple[Any, ...]]:
    data, at, shape, more = b"", 0, None, True
    while more:
        block = file.read(MIB)
        data, at, more = data[at:] + block, 0, bool(block)
        while at < len(data) - more * _LONGEST_ROW:
            items = shape.layout.unpack_from(data, at) if shape and at + shape.layout.size <= len(data) else ()
            if not shape or items[::2] != shape.ids:
                if not (shape := _shape_at(data, at, formats)):
                    left = len(data) - at
                    contents.warn(
                        f"the file is cut off or damaged at byte {file.tell() - left}; it was read up to there"
                    )
                    return
                items = shape.layout.unpack_from(data, at)
            at += shape.layout.size
            if shape.pick:
                yield shape.pick((*items, 0))


def _shape_at(data: bytes, start: int, formats: dict[int, str]) -> _Shape | None:
    """Walk the items up to the sensor's index, which ends a row, or up to the next time."""
    ids: list[int] = []
    at = start
    while _SENSOR not in ids and at < len(data):
        id_ = int.from_bytes(data[at : at + 2], "little")
        if id_ == _TIME and ids:
            break
        if id_ not in formats or at - start > _LONGEST_ROW // 2:
            return None
        ids.append(id_)
        at += 2 + struct.calcsize(f"<{formats[id_]}")
    if at > len(data):
        return None
    numeric = {id_: 2 * place + 1 for place, id_ in enumerate(ids) if not formats[id_].endswith("s")}
    places = [numeric.get(id_, -1) for id_ in (*_MEASURED, *_OPTIONAL)]
    layout = struct.Struct("<" + "".join(f"H{formats[id_]}" for id_ in ids))
    return _Shape(tuple(ids), layout, itemgetter(*places) if set(_MEASURED) <= set(ids) else None)


def _setups_beside(path: Path, contents: ParseResult) -> Setups:
    """The file does not hold its heater profile. Its text twin does, and so does the board's configuration."""
    configurations = sorted(other for other in path.parent.iterdir() if other.suffix.lower() == ".bmeconfig")
    for other in (path.with_suffix(".bmerawdata"), *configurations[: len(configurations) == 1]):
        if other.is_file() and (setups := kit.read_setups(other)):
            contents.note(f"heater profiles from {other.name}")
            return setups
    return {}
