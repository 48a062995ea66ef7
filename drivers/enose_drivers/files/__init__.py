"""Reading recordings and other programs' files, and writing recordings."""

from enose_drivers.files.reader import read_file, read_recording
from enose_drivers.files.recording_format import RecordingWriter, write_recording
from enose_drivers.files.results import NothingToRead, Options, ParseResult, Stream, Tag

__all__ = [
    "NothingToRead",
    "Options",
    "ParseResult",
    "RecordingWriter",
    "Stream",
    "Tag",
    "read_file",
    "read_recording",
    "write_recording",
]
