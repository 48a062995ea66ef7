"""Text files: tables, and terminal captures of Bosch's example sketches."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from enose_drivers import cells
from enose_drivers.bosch import lines as sketch
from enose_drivers.cells import split
from enose_drivers.files.heater_steps import CycleCollector
from enose_drivers.files.recording_format import Preamble
from enose_drivers.files.results import NothingToRead, Options, ParseResult, Stream, Tag
from enose_drivers.files.tables.grid import SAMPLE_ROWS, NumberedRow, find_grid, find_separator
from enose_drivers.files.tables.table import read_table
from enose_drivers.reading import MAX_COLUMNS
from enose_drivers.schema import WORDS, column_roles
from enose_drivers.text import decode, read_bytes, split_lines

_NAME = r"[A-Za-z][\w.-]{0,40}(?: (?i:value|raw|resistance))?(?: ?\([^()]{1,12}\))?"
_VALUE = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\d:.])|[^\W\d][\w-]{0,40}+(?= *(?:[,;|\t]|$))"
_PAIR = re.compile(rf"(?<![\w.-])({_NAME}) ?[:=] *({_VALUE}|nan)")
_TERMINAL_STAMP = re.compile(rf"\[?((?:\d{{4}}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+)?)(?:\] ?| -?> | (?={_NAME}[:=]))")
"""What the serial monitors of the Arduino IDE, PlatformIO and Tera Term put before each line."""
_PUTTY = re.compile(r"PuTTY log (\d{4})\.(\d\d)\.(\d\d)")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_TAIL = 12


class _Line(NamedTuple):
    number: int
    stamp: str
    text: str


def read_text(path: Path, options: Options, contents: ParseResult) -> list[Stream]:
    name = str(path)
    # A power cut can leave zeros where the last block was to go.
    text = decode(read_bytes(path)).rstrip("\0")
    if 10 * len(_BINARY.findall(text, 0, 20_000)) > min(len(text), 20_000):
        raise NothingToRead(f"{path} is neither text nor a format that enosed reads. Export it as CSV.")
    if banner := _PUTTY.search(text, 0, 200):
        contents.day = "-".join(banner.groups())
    opening = list(islice(split_lines(text, name), SAMPLE_ROWS + MAX_COLUMNS))
    preamble = Preamble.parse(opening, name)
    stamped = 2 * sum(bool(_TERMINAL_STAMP.match(line)) for line in opening) > sum(map(bool, opening))
    head = [line.text for line in islice(_lines(opening, stamped), SAMPLE_ROWS)]
    separator = find_separator(head)
    if _last_line_is_cut(text, separator, preamble):
        contents.warn("the last line was skipped: it is cut off")
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    lines = _lines(split_lines(text, name), stamped)
    if not (options.columns or preamble.version) and _is_sketch(head):
        return _read_sketch((line.text for line in lines), contents)
    if header := _names_in_pairs(head):
        rows: Iterator[NumberedRow] = chain(
            [(0, ["time"] * stamped + header)], _rows(lines, partial(_pair_values, header))
        )
    else:
        rows = _rows(lines, partial(split, separator=separator))
    grid = replace(find_grid(rows, name), separator="" if header else separator, stamped=stamped)
    return read_table(grid, options, contents, preamble)


def _lines(lines: Iterable[str], stamped: bool) -> Iterator[_Line]:
    for number, line in enumerate(lines, 1):
        if stamped and (stamp := _TERMINAL_STAMP.match(line)):
            yield _Line(number, stamp[1], line[stamp.end() :])
        elif line.strip() and not Preamble.is_fact(line):
            yield _Line(number, "", line)


def _rows(lines: Iterable[_Line], parted: Callable[[str], list[str]]) -> Iterator[NumberedRow]:
    """A terminal's stamp becomes the first cell, and before a header that cell's name."""
    for number, stamp, text in lines:
        row = parted(text)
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


def _names_in_pairs(head: list[str]) -> list[str]:
    """The names that most lines repeat, if they are like `MQ2:210, MQ3:95`, as the Arduino plotter wants them."""
    counts: Counter[tuple[str, ...]] = Counter()
    for line in head:
        pairs = _PAIR.findall(line[:4000])
        bare = sum(map(cells.is_number, re.split("[,;\t] *", line[:4000])))
        # A table may have a remark like `mode=2` on each row.
        if sum(cells.is_number(value) for _, value in pairs) >= max(bare, 1):
            counts[tuple(name for name, _ in pairs)] += 1
    names, count = counts.most_common(1)[0] if counts else ((), 0)
    return list(names) if 2 * count > len(head) > 2 else []


def _pair_values(header: list[str], line: str) -> list[str]:
    pairs = _PAIR.findall(line[:4000])
    return [value for _, value in pairs] if [name for name, _ in pairs] == header else [line]


def _is_sketch(head: list[str]) -> bool:
    steps = [step.step for line in head if (step := sketch.parse_line(line))]
    # Under a header that the owner has changed, its names and units count.
    if header := next(filter(sketch.is_header, head), None):
        return bool(steps) and not any(column.role in WORDS for column in column_roles(header.split(",")))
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
