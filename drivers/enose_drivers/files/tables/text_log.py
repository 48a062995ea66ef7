"""Text files: tables, and terminal captures of Bosch's example sketches."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from enose_drivers import cells, records
from enose_drivers.bosch import lines as sketch
from enose_drivers.cells import split
from enose_drivers.files.heater_steps import CycleCollector
from enose_drivers.files.recording_format import Preamble
from enose_drivers.files.results import NothingToRead, Options, ParseResult, Stream, Tag
from enose_drivers.files.tables import json_log
from enose_drivers.files.tables.grid import SAMPLE_ROWS, NumberedRow, find_grid, find_separator, grid_of
from enose_drivers.files.tables.table import read_table
from enose_drivers.reading import MAX_COLUMNS
from enose_drivers.schema.names import WORDS, columns_of
from enose_drivers.text import decode, read_bytes, split_lines

_TERMINAL_STAMP = re.compile(
    rf"\[?((?:\d{{4}}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+)?)(?:\] ?| -?> | {records.BEFORE_PAIR})"
)
"""What the serial monitors of the Arduino IDE, PlatformIO and Tera Term put before each line."""
_PUTTY = re.compile(r"PuTTY log (\d{4})\.(\d\d)\.(\d\d)")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_ZEROS = re.compile("\0{8,}")
_TAIL = 12


class _Line(NamedTuple):
    number: int
    stamp: str
    text: str


def read_text(path: Path, options: Options, contents: ParseResult) -> list[Stream]:
    name = str(path)
    # A power cut can leave zeros where a block was to go. The logger goes on after them, with a new line.
    text = decode(read_bytes(path)).rstrip("\0")
    opening_text = _ZEROS.sub("", text[:200_000])[:20_000]
    if 10 * len(_BINARY.findall(opening_text)) > len(opening_text):
        raise NothingToRead(f"{path} is neither text nor a format that enosed reads. Export it as CSV.")
    if _ZEROS.search(text):
        contents.warn("a run of zero bytes was skipped, as a power cut leaves, with any part of a line before it")
        *cut_short, last = _ZEROS.split(text)
        text = "".join(part[: max(part.rfind("\n"), part.rfind("\r")) + 1] for part in cut_short) + last
    if re.match(r"\s*(?:\{|\[\s*\{)", text) and (grid := json_log.document_grid(text, name)):
        return read_table(grid, options, contents)
    if banner := _PUTTY.search(text, 0, 200):
        contents.day = "-".join(banner.groups())
    opening = list(islice(split_lines(text, name), SAMPLE_ROWS + MAX_COLUMNS))
    preamble = Preamble.parse(opening, name)
    stamped = 2 * sum(bool(_TERMINAL_STAMP.match(line)) for line in opening) > sum(map(bool, opening))
    head = [line.text for line in islice(_lines(opening, stamped), SAMPLE_ROWS)]
    separator = find_separator(head)
    if '"' in text and any(line.count('"') % 2 for line in split_lines(text, name)):
        text = _on_single_lines(text, separator)
    if 2 * sum(json_log.parse_line(line, []) is not None for line in head) >= len(head) > 1:
        header = [] if "{" in head[0] else [cell.strip() for cell in split(head[0])]
        found = _parsed(_lines(split_lines(text, name), stamped), partial(json_log.parse_line, header=header), contents)
        return read_table(
            grid_of(((line.number, record | _stamp(line)) for line, record in found), name), options, contents
        )
    if _last_line_is_cut(text, separator, preamble):
        contents.warn("the last line was skipped: it is cut off")
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    lines = _lines(split_lines(text, name), stamped)
    if not (options.columns or preamble.version) and _is_sketch(head):
        return _read_sketch((line.text for line in lines), contents)
    if usual := _names_in_pairs(head):
        return read_table(grid_of(_gathered(lines, usual, options, contents), name), options, contents, preamble)
    grid = replace(find_grid(_rows(lines, separator), name), separator=separator, stamped=stamped)
    return read_table(grid, options, contents, preamble)


def _on_single_lines(text: str, separator: str) -> str:
    """Valid CSV may break a line inside a quoted cell. Elsewhere a lone quote is noise, and stays on its line."""
    joined = io.StringIO()
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True):
            if any(cell.count(separator) > len(row) and "\n" in cell for cell in row):
                return text  # two stray quotes, with rows between them
            csv.writer(joined, delimiter=separator, lineterminator="\n").writerow(
                re.sub(r"[\r\n]+", " ", c) for c in row
            )
    except csv.Error:
        return text
    return joined.getvalue() if text.endswith(("\n", "\r")) else joined.getvalue()[:-1]


def _lines(lines: Iterable[str], stamped: bool) -> Iterator[_Line]:
    for number, line in enumerate(lines, 1):
        if stamped and (stamp := _TERMINAL_STAMP.match(line)):
            yield _Line(number, stamp[1], line[stamp.end() :])
        elif line.strip() and not Preamble.is_fact(line):
            yield _Line(number, "", line)


def _rows(lines: Iterable[_Line], separator: str) -> Iterator[NumberedRow]:
    """A terminal's stamp becomes the first cell, and before a header that cell's name."""
    for number, stamp, text in lines:
        row = split(text, separator)
        if stamp:
            row.insert(0, stamp if any(cells.is_value(cell.strip()) for cell in row) else "time")
        yield number, row


def _last_line_is_cut(text: str, separator: str, preamble: Preamble) -> bool:
    if text.endswith(("\n", "\r")):
        return False
    *above, last = [split(line, separator) for line in text[-40_000:].splitlines()[-_TAIL:] or [""]]
    if preamble.version and not preamble.readings:
        return True  # it was being written live
    above = [row for row in above if any(cells.is_value(cell.strip()) for cell in row)]
    if not above or not last:
        return False
    return len(last) < len(above[-1]) or cells.looks_cut(last[-1].strip(), [row[-1].strip() for row in above])


def _names_in_pairs(head: list[str]) -> set[tuple[str, ...]]:
    """The names of the usual lines, if most are like `MQ2:210, MQ3:95` or `Gas: 88343 ohm`."""
    counts = Counter(tuple(pairs) for line in head if (pairs := records.parse_pairs(line)))
    usual = {names for names, count in counts.items() if count >= max(2, max(counts.values()) / 4)}
    with_digits = sum(any(map(str.isdigit, line)) for line in head)
    return usual if 2 * sum(counts[names] for names in usual) > with_digits > 2 else set()


def _gathered(
    lines: Iterable[_Line], usual: set[tuple[str, ...]], options: Options, contents: ParseResult
) -> Iterator[tuple[int, records.Record]]:
    def parse(text: str) -> records.Record | None:
        return pairs if (pairs := records.parse_pairs(text)) and tuple(pairs) in usual else None

    gatherer, number = records.Gatherer(options), 0
    for line, pairs in _parsed(lines, parse, contents):
        number = line.number
        if len(usual) == 1:
            yield number, _stamp(line) | pairs
        else:
            yield from ((number, each.record) for each in gatherer.add(0.0, pairs, _stamp(line)))
    yield from ((number, each.record) for each in gatherer.flush())


def _parsed(
    lines: Iterable[_Line], parse: Callable[[str], records.Record | None], contents: ParseResult
) -> Iterator[tuple[_Line, records.Record]]:
    skipped = []
    for line in lines:
        if (record := parse(line.text)) is not None:
            yield line, record
        elif any(map(str.isdigit, line.text)):
            skipped.append(line.number)
    if skipped:
        contents.warn(f"{len(skipped)} line(s) skipped; line {skipped[0]} is unlike the others")


def _stamp(line: _Line) -> records.Record:
    return {json_log.STAMP: line.stamp} if line.stamp else {}


def _is_sketch(head: list[str]) -> bool:
    steps = [step.step for line in head if (step := sketch.parse_line(line))]
    # Under a header that the owner has changed, its names and units count.
    if header := next(filter(sketch.is_header, head), None):
        return bool(steps) and not any(column.role in WORDS for column in columns_of(header.split(",")))
    headed = any(re.search("gas.*[,;\t].*(step|index)|(step|index).*[,;\t].*gas", line[:500], re.I) for line in head)
    return not headed and len(set(steps)) > 2 and 3 * len(steps) > len(head)


def _read_sketch(lines: Iterator[str], contents: ParseResult) -> list[Stream]:
    contents.note("the lines of one of Bosch's example sketches")
    session, skipped = CycleCollector(contents, "bme688"), 0
    for line in lines:
        if step := sketch.parse_line(line):
            session.add(step.sensor, *step[:6], Tag(), 0 if step.usable else -1)
        elif line.strip() and not sketch.is_header(line):
            skipped += 1
    if skipped:
        contents.warn(f"{skipped} line(s) skipped, which are no heater step")
    return session.finish()
