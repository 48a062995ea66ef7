"""Lines and numbers as spreadsheets and sketches write them."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from enose_drivers.reading import Floats

_MISSING = re.compile(r"|-+|[\u2013\u2014?]|-?nan|n/?a|null|none|ovf|unknown|unavailable|#[\w/]+[!?]?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:[.,]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
_SPACING = re.compile(r"(?<=\d)['\xa0\u202f](?=\d{3})")
UNIT = r" ?(?:[°*] ?[CF]|deg ?[CF]|%(?: ?RH)?|[hk]?Pa|mbar|mmHg|inHg|[kKM]?(?:[Oo]hms?|[Ω\u2126])|pp[mb])| [CFKV]"
_UNIT = re.compile(rf"(?<=\d)(?:{UNIT})$")
_OHMS = re.compile(r"([kKM])(?:[Oo]hms?|[Ω\u2126])$")
_ACCOUNTING = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^{mark}\d]\d*)?") for mark in ".,"}
_OTHER = {".": ",", ",": "."}
COMPACT_STAMP = re.compile(r"(20\d\d)([01]\d)([0-3]\d)[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d)")
_STAMP = re.compile(
    r"(?:\d{1,4}[-/. ](?:\d\d?|[a-z]{3,9})[-/. ]\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d)(?!\d).{0,40}"
    r"|[\w ,]{0,25}\d:\d[\d:][\w:.,+ -]{0,25}|" + COMPACT_STAMP.pattern,
    re.IGNORECASE,
)


def split(line: str, separator: str = "") -> list[str]:
    """One line's cells. A quote never spans lines, so that line noise cannot swallow the rows after it."""
    separator = separator or next((mark for mark in ";|\t," if mark in line.replace(",\t", ",")), " ")
    if separator == " ":
        line = re.sub(r"[ \t]+", " ", line).strip()
    elif separator != ";":
        line = line.removesuffix(";")
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def is_stamp(cell: str) -> bool:
    """Whether it looks like a date or a time of day."""
    return _STAMP.fullmatch(cell) is not None and not _GROUPED["."].fullmatch(cell)


def is_number(cell: str) -> bool:
    return len(cell) < 400 and _NUMBER.fullmatch(_bare(cell)) is not None and not is_stamp(cell)


def _bare(cell: str) -> str:
    """Without what a number format adds: spaces between thousands, a unit, another way to write minus."""
    if cell.isascii() and cell[-1:].isdigit() and "'" not in cell:
        return cell
    cell = _UNIT.sub("", unicodedata.normalize("NFKC", _SPACING.sub("", cell))).replace("\u2212", "-")
    negative = _ACCOUNTING.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell


def is_value(cell: str) -> bool:
    return is_number(cell) or is_stamp(cell)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of these cells prove, if any does. `1,234` proves nothing."""
    votes = dict.fromkeys(".,", 0)
    for cell in map(_bare, filter(is_number, cells)):
        marks = [mark for mark in cell if mark in votes]
        if len(marks) > 1:
            votes[marks[-1] if marks[0] != marks[-1] else _OTHER[marks[0]]] += 1
        elif marks and not _GROUPED[marks[0]].fullmatch(cell):
            votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is no number. A resistance comes in ohms."""
    cell = cell.strip()
    if is_missing(cell):
        return math.nan
    prefix, cell = None if cell[-1].isdigit() else _OHMS.search(cell[-6:]), _bare(cell)
    if _GROUPED[_OTHER[decimal]].fullmatch(cell):
        cell = cell.replace(_OTHER[decimal], "")
    try:
        return float(cell.replace(",", ".") + ("" if not prefix else "e6" if prefix[1] == "M" else "e3"))
    except ValueError:
        return None


def numbers(cells: Sequence[str], decimal: str) -> tuple[Floats, list[int]]:
    """The cells' values, and the places of those that are no number."""
    try:
        if decimal == ".":
            return np.array(cells, dtype=np.float64), []
        if not any("." in cell for cell in cells):
            return np.array([cell.replace(",", ".") for cell in cells], dtype=np.float64), []
    except ValueError:
        pass
    values = [number(cell, decimal) for cell in cells]
    return np.array(values, dtype=np.float64), [at for at, value in enumerate(values) if value is None]


def looks_cut(cell: str, above: Sequence[str]) -> bool:
    """Whether the last cell of a file that lacks its last line end is shorter than those above lead one to expect."""
    if not above or cell in above:
        return False
    if not cell or not all(map(is_number, above)):
        return above[-1].startswith(cell)
    whole, decimals = zip(*(digits(other) for other in above), strict=True)
    mine = digits(cell)
    if len(above) > 2 and len(set(decimals)) == 1 and mine[1] < decimals[0]:
        return True
    # 9 below 10 is a reading; 1 below 10 is more likely half of one.
    return not is_number(cell) or (mine[0] < min(whole) and not mine[1] and cell.lstrip("-")[0] not in "789")


def digits(cell: str) -> tuple[int, int]:
    """How many there are before and after the decimal mark."""
    whole, _, decimals = cell.lstrip("-").replace(",", ".").partition(".")
    return len(whole), len(decimals)


def steady_rise(values: Floats) -> float:
    """By how much it goes up a row, or 0 if it does not count up evenly."""
    gaps = np.diff(values)
    usual = float(np.median(gaps))
    return usual if usual > 0 and np.mean(np.abs(gaps - usual) <= 0.2 * usual) > 0.8 else 0.0


def without_debris(header: list[str]) -> list[str]:
    """A board that restarts in mid-line prints its header straight after a part of a row: `1.2 .41S1 S2`."""
    for at, cell in enumerate(header[:-1]):
        if is_number(cell):
            continue
        torn = re.fullmatch(r"(-?\d*\.?\d+\.?)(([A-Za-z]+).*)", cell)
        if torn and not any(name[:1].isdigit() for name in header[at + 1 :]):
            stem = torn[3] == re.sub(r"[^A-Za-z].*", "", header[at + 1])
            return [torn[2], *header[at + 1 :]] if at or stem or "." in torn[1] else header
        break
    return header
