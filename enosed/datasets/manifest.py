"""`manifest.csv` as rows of cells. Whatever else its owner wrote there is kept when rows are added."""

import codecs
import csv
import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from enose_drivers.cells import split
from enose_drivers.files.recording_format import quoted, unquoted
from enose_drivers.text import MAX_LINE, decode, read_bytes
from enosed import labels
from enosed.errors import BadInput

NAME = "manifest.csv"
VERSION = 1
VERSION_COLUMN = "manifest_version"
MAX_BYTES = 16 * 2**20
MAX_LINES = 100_000
_TITLE_LINES = 100


@dataclass
class Manifest:
    path: Path
    rows: list[list[str]] = field(default_factory=lambda: [["path", "label", "category", "freshness", "group"]])
    header_at: int = 0
    separator: str = ","
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        data = read_bytes(path, MAX_BYTES)
        if max(map(data.count, b"\r\n")) > MAX_LINES or max(map(data.count, b",;\t|")) > 25 * MAX_LINES:
            raise BadInput(f"{path} is larger than {MAX_LINES:,} lines of 25 cells, the limit. Split the dataset.")
        lines = list(io.StringIO(decode(data), newline=None))
        # Excel needs the mark to recognise UTF-8, while plain scripts trip over it: keep what the owner's tool wrote.
        encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
        for at, line in enumerate(lines[:_TITLE_LINES]):
            for separator in ",;\t|":
                if {"path", "label"} <= {labels.key(cell).strip("'") for cell in split(line[:MAX_LINE], separator)}:
                    above = [
                        [line.rstrip("\n")] if '"' in line else line.rstrip("\n").split(separator)
                        for line in lines[:at]
                    ]
                    return cls(path, above + _cells(lines, at, separator, path), at, separator, encoding)
        raise BadInput(f"{path} has no header with the columns 'path' and 'label'. Add one as its first line.")

    @property
    def columns(self) -> list[str]:
        return [labels.key(cell) for cell in self.rows[self.header_at]]

    def records(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Each row that lists a recording: its place, and its cells by column."""
        return ((self._place(at), record) for at, record in self._records())

    def remove(self, unwanted: Callable[[Mapping[str, str]], bool]) -> None:
        gone = {at for at, record in self._records() if unwanted(record)}
        self.rows = [row for at, row in enumerate(self.rows) if at not in gone]

    def change(self, column: str, cell: str, where: Callable[[Mapping[str, str]], bool]) -> None:
        for at, record in list(self._records()):
            if column in record and where(record):
                self.rows[at][self.columns.index(column)] = quoted(cell)

    def _place(self, at: int) -> str:
        return f"{self.path}, line {at + 1}"

    def _records(self) -> Iterator[tuple[int, dict[str, str]]]:
        columns = self.columns
        if twice := [name for at, name in enumerate(columns) if name and name in columns[:at]]:
            raise BadInput(f"{self.path} has two columns named {twice[0]!r}. Rename or delete one.")
        for at, row in enumerate(self.rows[self.header_at + 1 :], self.header_at + 1):
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells[0].startswith(("#", "```")) or [cell.lower() for cell in cells] == columns:
                continue
            place = self._place(at)
            if any(cells[len(columns) :]):
                raise BadInput(f"{place} has more cells than the header. Quote text that holds {self.separator!r}.")
            record = {name: unquoted(cell) for name, cell in zip(columns, cells, strict=False) if name}
            version = record.pop(VERSION_COLUMN, "").replace(",", ".").partition(".")[0]
            if version not in ("", str(VERSION)):
                raise BadInput(f"{place} is in manifest format {version!r}; this is format {VERSION}. Update enosed.")
            yield at, record

    def append(self, record: Mapping[str, str]) -> None:
        record = {**record, VERSION_COLUMN: str(VERSION)}
        known = self.columns
        self.rows[self.header_at] += [name for name, cell in record.items() if cell and name not in known]
        self.rows.append([quoted(record.get(name, "")) for name in self.columns])

    def encoded(self) -> bytes:
        width = len(self.rows[self.header_at])
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator="\n").writerows(
            row + [""] * (width - len(row)) if row and at > self.header_at else row for at, row in enumerate(self.rows)
        )
        return text.getvalue().encode(self.encoding)


def _cells(lines: list[str], header_at: int, separator: str, path: Path) -> list[list[str]]:
    reader = csv.reader(lines[header_at:], delimiter=separator, skipinitialspace=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise BadInput(f"{path}, line {header_at + reader.line_num}: {error}. Look for an unclosed quote.") from None
