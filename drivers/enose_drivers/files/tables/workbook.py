"""Excel workbooks: each visible sheet is a table, and a session of its own."""

import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import openpyxl

from enose_drivers.errors import BadFile
from enose_drivers.files.recording_format import Preamble
from enose_drivers.files.results import NothingToRead, Options, ParseResult, Stream
from enose_drivers.files.tables.grid import NumberedRow, find_grid
from enose_drivers.files.tables.table import read_table
from enose_drivers.text import MAX_TEXT_BYTES, MIB, open_file

MAX_UNPACKED = 128 * MIB
_MAX_ROWS = 2**20


def read_workbook(path: Path, options: Options, contents: ParseResult) -> list[Stream]:
    streams: list[Stream] = []
    with open_file(path, MAX_TEXT_BYTES) as file, warnings.catch_warnings(action="ignore"):
        try:
            parts = zipfile.ZipFile(file).infolist()
            if not any(part.filename.startswith("xl/") for part in parts):
                raise NothingToRead(f"{path} is an archive, but no .xlsx workbook. Unpack it, or save it as .xlsx.")
            if sum(part.file_size for part in parts) > MAX_UNPACKED:
                raise BadFile(f"{path} unpacks to more than {MAX_UNPACKED // MIB} MiB, the limit. Save it as CSV.")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except BadFile:
            raise
        except Exception as error:  # openpyxl passes on whatever zipfile and its XML parser raise
            raise _damaged(path, error) from None
        sheets = [
            s for s in book.worksheets if (s.title == options.sheet if options.sheet else s.sheet_state == "visible")
        ]
        if not sheets:
            raise BadFile(f"{path} has no sheet {options.sheet!r}. It has {', '.join(book.sheetnames)}.")
        for sheet in sheets:
            try:
                found = _read_sheet(sheet, path, options, contents)
            except NothingToRead:
                contents.warn(f"sheet {sheet.title!r} skipped, which holds no readings")
            else:
                streams += [replace(stream, session=sheet.title) for stream in found]
    if not streams:
        raise NothingToRead(f"{path} holds no readings: no sheet has rows of numbers.")
    return streams if streams[0].session != streams[-1].session else [replace(s, session="") for s in streams]


def _read_sheet(sheet: Any, path: Path, options: Options, contents: ParseResult) -> list[Stream]:
    place = f"{path}, sheet {sheet.title!r}"
    rows = _rows(sheet, path)
    head = [row for _, row in zip(range(600), rows, strict=False)]
    preamble = Preamble.parse((",".join(cells) for _, cells in head), place)
    width = max((len(cells) for _, cells in head), default=0)
    padded = ((number, cells + [""] * (width - len(cells))) for part in (head, rows) for number, cells in part)
    return read_table(find_grid(padded, place), options, contents, preamble)


def _rows(sheet: Any, path: Path) -> Iterator[NumberedRow]:
    sheet.reset_dimensions()  # a stray formatted cell can make them vast
    try:
        for number, values in zip(range(1, _MAX_ROWS + 1), sheet.iter_rows(values_only=True), strict=False):
            cells = list(map(_text, values))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells
    except Exception as error:
        raise _damaged(path, error) from None


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else str(value)


def _damaged(path: Path, error: Exception) -> BadFile:
    return BadFile(
        f"{path} is a damaged workbook ({type(error).__name__}). Open it in a spreadsheet and save it again."
    )
