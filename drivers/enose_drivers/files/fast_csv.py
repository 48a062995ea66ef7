"""The quick way to read a recording that is exactly as the format says. Anything else goes the way of all tables."""

import csv
from array import array
from pathlib import Path
from typing import BinaryIO

import numpy as np

from enose_drivers import schema
from enose_drivers.files.recording_format import Preamble, unquoted
from enose_drivers.files.results import MAX_VALUES, Options, too_many_values
from enose_drivers.files.timestamps import MAX_SECONDS, is_day_number, iso, usual_gap
from enose_drivers.reading import MAX_COLUMNS, Recording, is_weather
from enose_drivers.schema import names
from enose_drivers.text import CONTROL, MAX_LINE, MIB, open_file

MAX_RECORDING_BYTES = 512 * MIB


def read_fast(path: Path, options: Options) -> Recording | None:
    with open_file(path, MAX_RECORDING_BYTES) as file:
        try:
            return _read(file, str(path), options)
        except (ValueError, csv.Error):
            return None


def _read(file: BinaryIO, name: str, options: Options) -> Recording | None:
    above: list[str] = []
    while (line := file.readline(MAX_LINE).decode()).startswith(("#", '"#')) and len(above) < 2 * MAX_COLUMNS:
        above.append(line)
    if any("\r" in fact.rstrip() for fact in above):
        return None
    preamble = Preamble.parse(above, name)
    header = [names.spelled(unquoted(cell)) for cell in next(csv.reader([line]), [])]
    if not _is_plain(header) or not (preamble.version or _is_only_readings(header, options)):
        return None
    values = array("d")
    while block := file.read(MIB) + file.readline(MAX_LINE):
        if not block.endswith(b"\n") or block.isspace():
            return None
        if b",," in block or b",\n" in block:
            block = block.replace(b",,", b",nan,").replace(b",,", b",nan,").replace(b",\n", b",nan\n")
        rows = np.loadtxt(block.decode().splitlines(), delimiter=",", comments=None, ndmin=2)
        if rows.shape[1] != len(header) or not (np.abs(rows[:, 0]) < MAX_SECONDS).all():
            return None
        values.frombytes(rows.tobytes())
        if len(values) > MAX_VALUES:
            raise too_many_values(name)
    if not values:
        return None
    table = np.frombuffer(values).reshape(-1, len(header))
    if is_day_number(table[0, 0], usual_gap(table[:100, 0])) and not preamble.version:
        return None
    preamble.start = preamble.start or iso(table[0, 0])
    return preamble.recording(header[1:], table[:, 0].copy(), table[:, 1:])


def _is_only_readings(header: list[str], options: Options) -> bool:
    """Whether a file that does not say that it is a recording may be taken for one."""
    kept = all(
        each.role in ("gas", *names.WEATHER) or not each.at or each.title in options.needed
        for each in schema.by_name({}, header, options)
    )
    return kept and not options.foreign and names.is_recording(header)


def _is_plain(header: list[str]) -> bool:
    return (
        header[:1] == ["time"]
        and len({name.casefold() for name in header}) == len(header) <= MAX_COLUMNS + 1
        and not all(map(is_weather, header[1:]))
        and all(name and name == " ".join(name.split()) and not CONTROL.search(name) for name in header)
    )
