"""`.bmerawdata`, which Bosch's development kits write, and `.bmeconfig`, which sets them up."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from enose_drivers.bosch.profiles import sensor_setups
from enose_drivers.errors import BadFile
from enose_drivers.files.bosch import lenient_json, tags
from enose_drivers.files.heater_steps import CycleCollector, Setups
from enose_drivers.files.results import NothingToRead, ParseResult, Stream
from enose_drivers.files.timestamps import MAX_SECONDS
from enose_drivers.text import MIB, open_file

MAX_BYTES = 512 * MIB
KINDS = {"board_8": "bme688", "board_690": "bme690"}

MEASURED = ("resistance_gassensor", "temperature", "relative_humidity", "pressure")
_NEEDED = ("sensor_index", "timestamp_since_poweron", "heater_profile_step_index", *MEASURED)
_OPTIONAL = ("label_tag", "error_code", "real_time_clock", "sensor_id")


def read_raw_data(path: Path, contents: ParseResult) -> list[Stream]:
    with open_file(path, MAX_BYTES) as file:
        ends = _ends(file)
        header = lenient_json.value_of("configHeader", ends)
        kind = KINDS.get(str(header.get("boardType"))) if isinstance(header, dict) else None
        session = CycleCollector(contents, kind, _setups(ends, path))
        for row in keyed_rows(file, ends, "dataBlock", _NEEDED, _OPTIONAL, contents):
            session.add(*row)
    names = tags.read_names(path, contents)
    return session.finish(lambda numbers: tags.name_tags(numbers, names))


def keyed_rows(
    file: BinaryIO, text: str, key: str, needed: Sequence[str], optional: Sequence[str], contents: ParseResult
) -> Iterator[list[Any]]:
    """The rows under `key`, with the columns in the order asked for, time in seconds, and 0 for an absent column.

    The first three columns say where a row belongs, so a row that lacks one is passed over.
    """
    columns = lenient_json.value_of("dataColumns", text)
    if not isinstance(columns, list):
        raise NothingToRead(f"{contents.name} holds no measurements: it has no dataColumns. Is it cut off?")
    keys = [column.get("key") if isinstance(column, dict) else None for column in columns]
    if absent := [name for name in needed if name not in keys]:
        raise BadFile(f"{contents.name} has no column {absent[0]!r} in dataColumns. Export it again.")
    wanted = [*needed, *optional]
    file.seek(0)
    for block in lenient_json.rows(file, key, len(keys), contents):
        table = np.zeros((len(block), len(wanted)))
        for at, name in enumerate(wanted):
            if name in keys:
                table[:, at] = block[:, keys.index(name)] / (1000 if name == "timestamp_since_poweron" else 1)
        table[:, len(needed) :] = np.nan_to_num(table[:, len(needed) :], posinf=0, neginf=0)
        yield from table[(np.abs(table[:, :3]) < MAX_SECONDS).all(axis=1)].tolist()


def read_setups(path: Path) -> Setups:
    """Each sensor's heater profile and duty cycle, from a `.bmeconfig` or a `.bmerawdata`."""
    with open_file(path, MAX_BYTES) as file:
        return _setups(_ends(file), path)


def _ends(file: BinaryIO) -> str:
    """All but the middle, where only rows are. A tool that sorts keys puts the headers last."""
    head = file.read(MIB)
    file.seek(max(file.tell(), file.seek(0, 2) - MIB))
    return (head + file.read()).decode("utf-8", "replace")


def _setups(text: str, path: Path) -> Setups:
    body = lenient_json.value_of("configBody", text)
    try:
        return sensor_setups(body) if body else {}
    except ValueError as error:
        raise BadFile(f"{path}: {error}. Export it again.") from None
