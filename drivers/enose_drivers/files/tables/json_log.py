"""JSON as a table: Edge Impulse's samples, a list of objects, or an object on each line, perhaps in a CSV cell."""

import re
from contextlib import suppress
from typing import Any

from enose_drivers import cells, records
from enose_drivers.files.results import NothingToRead
from enose_drivers.files.tables.grid import Grid, grid_of

STAMP = "log time"
_TOPIC = re.compile(r" [A-Za-z][^ /]*/\S+$")


def document_grid(text: str, name: str) -> Grid | None:
    """None if the text is not one JSON document."""
    try:
        document = records.load_json(text)
    except records.Unreadable:
        return None
    with suppress(LookupError, TypeError, ValueError, AttributeError, records.Unreadable):
        if isinstance(document, dict) and "payload" in document:
            return _edge_impulse(document["payload"], name)
        lists = (
            [document] if isinstance(document, list) else [each for each in document.values() if isinstance(each, list)]
        )
        (rows,) = (each for each in lists if each and all(isinstance(row, dict) for row in each))
        return grid_of(enumerate(map(records.flatten, rows), 1), name)
    raise NothingToRead(f"{name} is JSON, but no list of readings. Export its readings as CSV.")


def _edge_impulse(payload: Any, name: str) -> Grid:
    names, interval = (
        ["time (ms)", *(str(sensor["name"]) for sensor in payload["sensors"])],
        float(payload["interval_ms"]),
    )
    rows = [
        [repr(at * interval), *(row if isinstance(row, list) else [row])] for at, row in enumerate(payload["values"])
    ]
    grid = grid_of(enumerate([records.flatten(dict(zip(names, row, strict=True))) for row in rows], 1), name)
    grid.units = ["", *(str(sensor.get("units", "")) for sensor in payload["sensors"])]
    return grid


def parse_line(line: str, header: list[str]) -> records.Record | None:
    """The object in a line. Other cells go by the header; without one, a stamp among them is the time."""
    if "{" not in line:
        return None
    before, brace, rest = line.partition("{")
    if quoted := re.search(r'([,;|\t]?) *" *$', before[-40:]):
        row = [cell.strip() for cell in cells.split(line, quoted[1] or ",")]
    else:
        lead = _TOPIC.sub("", before.strip(" \t,;|")[:400])
        row = [*([lead] if cells.is_stamp(lead) else map(str.strip, cells.split(lead)) if lead else ()), brace + rest]
    record: records.Record = {}
    for at, cell in enumerate(row):
        if cell.startswith("{"):
            try:
                record |= records.flatten(records.load_json(cell.rstrip(", ")))
            except records.Unreadable:
                return None
        elif len(header) == len(row):
            record[header[at]] = cell
        elif cells.is_stamp(cell) or (not at and cells.is_number(cell)):
            record.setdefault(STAMP, cell)
    return record
