"""The way in for every file. A reader is imported only when its format is met."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.bosch.profiles import DutyCycle, HeaterProfile
from enose_drivers.errors import BadFile
from enose_drivers.files.fast_csv import read_fast
from enose_drivers.files.results import NothingToRead, Options, ParseResult, Stream
from enose_drivers.reading import Recording
from enose_drivers.schema.names import CHEMPRO
from enose_drivers.text import MIB, open_file

MAX_BYTES = 2048 * MIB
DEFAULTS = Options()

_COMPANIONS = {
    ".bmeconfig": "a board's configuration, with no measurements. It can be given as --heater-profile",
    ".bmelabelinfo": "a label file, with no measurements. It is read with the recording beside it",
    ".labelinfo": "a label file, with no measurements. It is read with the recording beside it",
    ".aiconfig": "an export of a trained algorithm, with no measurements",
    ".config": "an export of a trained algorithm, with no measurements",
}


def read_recording(path: Path | str) -> Recording:
    """Read a file that holds one stream. Raises `BadFile`."""
    streams = read_file(Path(path), Options(in_dataset=True)).streams
    if len(streams) > 1:
        raise BadFile(f"{path} holds {len(streams)} sensors or sessions. `enosed import` makes a recording of each.")
    return streams[0].recording


def read_file(path: Path, options: Options = DEFAULTS) -> ParseResult:
    """Read a file of any known format. It has at least one stream, of at least one reading. Raises `BadFile`."""
    contents = ParseResult(str(path))
    with np.errstate(all="ignore"):  # a file may hold any number at all
        try:
            streams = _read_streams(path, options, contents)
        except MemoryError:
            raise BadFile(f"{path} is too large for the memory at hand. Split it.") from None
        if not streams:
            raise NothingToRead(f"{path} holds no readings that have a time.")
        contents.streams = [_completed(stream, options, contents) for stream in streams]
    return contents


def _read_streams(path: Path, options: Options, contents: ParseResult) -> list[Stream]:
    with open_file(path, MAX_BYTES) as file:
        head = file.read(4096)
    suffix = path.suffix.lower()
    if not head:
        raise NothingToRead(f"{path} is empty (0 bytes), as after a power cut. It holds no readings.")
    if suffix in _COMPANIONS:
        raise NothingToRead(f"{path} is {_COMPANIONS[suffix]}.")
    if bosch := _bosch_reader(suffix, head):
        return bosch(path, contents)
    if head.startswith(b"\xd0\xcf\x11\xe0") or b"opendocument.spreadsheet" in head[:100]:
        raise NothingToRead(f"{path} is a workbook in a format that enosed does not read. Save it as .xlsx or CSV.")
    if head.startswith(b"PK\3\4"):
        from enose_drivers.files.tables.workbook import read_workbook

        return read_workbook(path, options, contents)
    told = (
        options.roles or options.channels or options.ignore or options.columns or options.time_unit or options.decimal
    )
    if not told and (recording := read_fast(path, options)):
        contents.note("an enosed recording")
        return [Stream(recording)]
    if head.lstrip()[:1] == b"<":
        raise NothingToRead(f"{path} is markup. Export its readings as CSV.")
    from enose_drivers.files.tables.text_log import read_text

    return read_text(path, options, contents)


def _bosch_reader(suffix: str, head: bytes) -> Callable[[Path, ParseResult], list[Stream]] | None:
    if head.startswith(b"SQLite format 3"):
        from enose_drivers.files.bosch.studio import read_project

        return read_project
    if suffix == ".bmespecimen" or b'"specimenData"' in head:
        from enose_drivers.files.bosch.studio import read_specimen

        return read_specimen
    if suffix == ".bmerawdata" or b'"configHeader"' in head:
        from enose_drivers.files.bosch.kit import read_raw_data

        return read_raw_data
    if suffix == ".udf":
        from enose_drivers.files.bosch.udf import read_udf

        return read_udf
    return None


def _completed(stream: Stream, options: Options, contents: ParseResult) -> Stream:
    """Fill in from the options what the file lacks."""
    recording, layout = stream.recording, stream.recording.layout
    if not layout.kind and set(layout.gas) == set(CHEMPRO):
        layout = replace(layout, kind="chempro")
    period = math.nan
    if set(layout.gas) == set(GAS_COLUMNS):
        profile, duty = _setup(options, stream.sensor)
        if profile and not (duty and duty.sleeps):
            period = profile.seconds
        layout = replace(
            layout,
            heater_profile=layout.heater_profile or (profile.name if profile else None),
            duty_cycle=layout.duty_cycle or (duty.name if duty else None),
        )
    times = recording.times
    if np.isnan(times).any():
        if not options.rate and math.isnan(period):
            raise BadFile(
                f"{contents.name} has no time column. Say how many readings (or whole heater cycles) a second it has, "
                "as in --rate 1, or name the column with --time-column."
            )
        rate = options.rate or 1 / period
        contents.note(f"no time column: {rate:.4g} readings a second")
        times = np.round(np.arange(len(times)) / rate, 6)
    return replace(stream, recording=replace(recording, layout=layout, times=times))


def _setup(options: Options, sensor: str) -> tuple[HeaterProfile | None, DutyCycle | None]:
    given = options.heater_profile
    if given and given.lower().endswith(".bmeconfig"):
        from enose_drivers.files.bosch.kit import read_setups

        setups = {str(index): setup for index, setup in read_setups(Path(given)).items()}
        if (sensor or "0") not in setups:
            raise BadFile(f"{given} does not configure sensor {sensor or 0}. Name the profile, as in HP-354.")
        return setups[sensor or "0"]
    try:
        duty = DutyCycle.named(options.duty_cycle) if options.duty_cycle else None
        return HeaterProfile.named(given) if given else None, duty
    except ValueError as error:
        raise BadFile(f"{error}.") from None
