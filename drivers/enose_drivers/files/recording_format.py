"""The recording format: `# key: value` lines, a header, then one row a reading."""

import csv
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TextIO

from enose_drivers.errors import BadFile
from enose_drivers.reading import Floats, Layout, Reading, Recording

VERSION = 1
# A spreadsheet pads these lines with separators, and may quote them.
_FACT = re.compile(r'["\s]*+#\s*+(baseline .+|[\w -]{1,40}+):\s(.*)', re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@]")


def quoted(text: str) -> str:
    """Text as a cell that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unquoted(cell: str) -> str:
    """The inverse of `quoted`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@dataclass
class Preamble:
    """What the lines above the header say. Other comments are ignored."""

    version: int | None = None
    kind: str | None = None
    heater_profile: str | None = None
    duty_cycle: str | None = None
    start: str | None = None
    warmup: float = 0.0
    readings: int | None = None
    baseline: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def is_fact(line: str) -> bool:
        return not line[:1].isdigit() and _FACT.match(line[:1000]) is not None

    @classmethod
    def parse(cls, lines: Iterable[str], name: str) -> "Preamble":
        preamble = cls()
        for number, line in enumerate(lines, 1):
            if fact := _FACT.match(line[:1000].replace('""', '"')):
                key, value = fact[1].strip(), fact[2].strip(' \t\r\n,;"')
                try:
                    preamble._take(key, value)
                except ValueError:
                    raise BadFile(
                        f"{name}, line {number}: {value!r} is no value for {key!r}. Correct or delete the line."
                    ) from None
        if (preamble.version or 0) > VERSION:
            raise BadFile(f"{name} is in recording format {preamble.version}; this is format {VERSION}. Update enosed.")
        return preamble

    def _take(self, written: str, value: str) -> None:
        key = re.sub("[ -]", "_", written.lower())
        if key == "enosed_recording":
            self.version = int(value)
        elif key in ("kind", "heater_profile", "duty_cycle", "start"):
            setattr(self, key, value or None)
        elif self.version is None and not value[:1].isdigit():
            return  # somebody's own comment, such as "# baseline air: the office"
        elif key == "warmup":
            self.warmup = max(0.0, float(value.replace(",", ".")))
        elif key == "readings":
            self.readings = int(value)
        elif key.startswith("baseline_"):
            self.baseline[written[len("baseline ") :].strip()] = float(value.replace(",", "."))

    def recording(self, columns: Iterable[str], times: Floats, values: Floats) -> Recording:
        layout = Layout(tuple(columns), self.kind, self.heater_profile, self.duty_cycle)
        baseline = {name: level for name, level in self.baseline.items() if name in layout.gas and math.isfinite(level)}
        return Recording(layout, times, values, self.start, self.warmup, baseline or None)


class RecordingWriter:
    """Writes the header at once, and a row for each `write`. The caller flushes and closes the stream.

    `readings` is the number of rows to come, if known. Without it, a reader takes a last row that lacks its line end
    for one that a power cut has shortened.
    """

    def __init__(
        self,
        stream: TextIO,
        layout: Layout,
        *,
        start: str | None = None,
        warmup: float = 0.0,
        baseline: Mapping[str, float] | None = None,
        readings: int | None = None,
    ) -> None:
        self._stream = stream
        facts = {
            "enosed_recording": VERSION,
            "kind": layout.kind,
            "heater_profile": layout.heater_profile,
            "duty_cycle": layout.duty_cycle,
            "start": start,
            "warmup": warmup or None,
            "readings": readings,
            **{f"baseline {name}": float(level) for name, level in (baseline or {}).items()},
        }
        rows = csv.writer(stream, lineterminator="\n")
        rows.writerows([" ".join(f"# {key}: {value}".split())] for key, value in facts.items() if value is not None)
        rows.writerow(["time", *map(quoted, layout.columns)])

    def write(self, reading: Reading) -> None:
        # repr is the shortest text that reads back as the same number.
        row = ",".join(map(repr, [float(reading.time), *reading.values.tolist()]))
        self._stream.write(row.replace("nan", "") + "\n")


def write_recording(stream: TextIO, recording: Recording) -> None:
    writer = RecordingWriter(
        stream,
        recording.layout,
        start=recording.start,
        warmup=recording.warmup,
        baseline=recording.baseline,
        readings=len(recording),
    )
    for reading in recording:
        writer.write(reading)
