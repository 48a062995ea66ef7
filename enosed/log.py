"""Logs on standard error: timed and coloured for a terminal, bare and ranked for the journal."""

import logging
import os
import sys
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from enose_drivers.text import printable

_SYSLOG_PRIORITY = {"debug": 7, "info": 6, "warning": 4, "error": 3, "critical": 2}
_LOGFMT = structlog.processors.LogfmtRenderer(bool_as_flag=False)


def configure(level: str = "info") -> None:
    """Set up structlog, and pass the warnings of libraries through it."""
    processors: list[Processor] = [structlog.processors.add_log_level, _make_printable]
    if _on_journal():
        processors += [structlog.processors.format_exc_info, _journal_line]
    else:
        processors += [
            structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False),
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty() and not os.environ.get("NO_COLOR"),
                sort_keys=False,
                # The richer formatters print local variables, which may hold the broker's password.
                exception_formatter=structlog.dev.plain_traceback,
            ),
        ]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=lambda *_: _StandardError(),
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_Forward()], force=True)


def _on_journal() -> bool:
    # Children inherit the variable, so systemd.exec(5) says to compare it with the stream itself.
    if stream := os.environ.get("JOURNAL_STREAM"):
        stat = os.fstat(2)
        return stream == f"{stat.st_dev}:{stat.st_ino}"
    return False


def _make_printable(logger: WrappedLogger, method: str, fields: EventDict) -> EventDict:
    return {
        key: printable(value.replace("\n", " ")) if isinstance(value, str) else value for key, value in fields.items()
    }


def _journal_line(logger: WrappedLogger, method: str, fields: EventDict) -> str:
    priority, event = _SYSLOG_PRIORITY[fields.pop("level")], fields.pop("event")
    return f"<{priority}>{event} {_LOGFMT(logger, method, fields)}".rstrip()


class _StandardError:
    """A log that cannot be written, as on a full disk, must not stop the sensing."""

    def msg(self, line: str) -> None:
        with suppress(OSError):
            print(line, file=sys.stderr, flush=True)

    debug = info = warning = error = critical = msg


class _Forward(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().log(record.levelno, record.getMessage(), library=record.name, exc_info=record.exc_info)
