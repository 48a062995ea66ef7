"""What BME AI-Studio keeps: an exported `.bmespecimen`, and a project's `project.db`."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from enose_drivers.bosch.profiles import DutyCycle, HeaterProfile
from enose_drivers.errors import BadFile
from enose_drivers.files.bosch import kit, lenient_json, tags
from enose_drivers.files.heater_steps import CycleCollector, Setups
from enose_drivers.files.results import MAX_VALUES, NothingToRead, ParseResult, Stream, Tag, too_many_values
from enose_drivers.text import MAX_TEXT_BYTES, open_file

_POINT = ("cycle_id", "timestamp_since_poweron", "cycle_step_index", *kit.MEASURED)

_SETUPS = """
    SELECT s.idx, h.steps, h.time_base, d.scanning_cycles, d.sleeping_cycles
    FROM sensor_configs c JOIN sensors s ON s.id = c.sensor_id
    JOIN heater_profiles h ON h.id = c.heater_profile_id JOIN duty_cycle_profiles d ON d.id = c.duty_cycle_profile_id
    WHERE s.id IN (SELECT sensor_id FROM cycles WHERE measurement_session_id = ?)"""
_BOARD = """
    SELECT t.uid FROM board_configs c JOIN board_types t ON t.id = c.board_type_id WHERE measurement_session_id = ?"""
_SPECIMENS = """
    SELECT name, comment, start_time, end_time FROM specimen_data WHERE measurement_session_id = ?
    ORDER BY clone_of_uuid IS NOT NULL, end_time - start_time, id"""
_POINTS = """
    SELECT s.idx, c.start_time, c.end_time, p.time, p.cycle_step_index, p.error_code, p.initial_real_time,
        p.gas_resistance, p.temperature, p.humidity, p.pressure
    FROM specimen_data_points p JOIN cycles c ON c.id = p.cycle_id JOIN sensors s ON s.id = c.sensor_id
    WHERE c.measurement_session_id = ? ORDER BY c.start_time, c.id, p.time, p.rowid"""


@contextmanager
def _as_studio_writes_it(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, sqlite3.Error) as error:
        raise BadFile(f"{path} is damaged, or not as AI-Studio writes it ({error}). Export it again.") from None


def _profile(steps: Iterable[dict[str, float]], time_base: float) -> HeaterProfile:
    return HeaterProfile.of(((step["temperature"], step["duration"]) for step in steps), time_base)


def read_specimen(path: Path, contents: ParseResult) -> list[Stream]:
    with open_file(path, MAX_TEXT_BYTES) as file, _as_studio_writes_it(path):
        text = file.read().decode("utf-8", "replace")
        specimen = lenient_json.value_of("specimenData", text)
        if not specimen:
            raise NothingToRead(f"{path} holds no specimen. Is it cut off, or another kind of file?")

        def by_id(key: str) -> dict[int, Any]:
            return {entry["id"]: entry for entry in lenient_json.value_of(key, text) or ()}

        sensors, profiles, duties = by_id("sensors"), by_id("heaterProfiles"), by_id("dutyCycleProfiles")
        setups = {
            sensors[config["sensorId"]]["index"]: (
                _profile(profile["steps"], profile["timeBase"]),
                DutyCycle(duty["scanningCycles"], duty["sleepingCycles"]),
            )
            for config in by_id("sensorConfigs").values()
            if (profile := profiles.get(config["heaterProfileId"]))
            and (duty := duties.get(config["dutyCycleProfileId"]))
        }
        sensor_of = {
            cycle["id"]: sensors[cycle["sensorId"]]["index"]
            for cycle in lenient_json.objects(text)
            if "dropped" in cycle
        }
        session = CycleCollector(
            contents, kit.KINDS.get((lenient_json.value_of("boardType", text) or {}).get("uid", "")), setups
        )
        tag = tags.named(tags.best_name(specimen.get("label"), specimen.get("comment")))
        points = kit.keyed_rows(file, text, "specimenDataPoints", _POINT, ("error_code", "real_time_clock"), contents)
        for cycle, time, step, gas, temperature, humidity, pressure, error, clock in points:
            if cycle in sensor_of:
                session.add(sensor_of[cycle], time, step, gas, temperature, humidity, pressure, tag, error, clock)
        return session.finish()


def read_project(path: Path, contents: ParseResult) -> list[Stream]:
    # Immutable, so that nothing is written beside it; but a project that is open has its news in the -wal file.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    streams: list[Stream] = []
    with _as_studio_writes_it(path), closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as db:
        if not db.execute(
            "SELECT 1 FROM sqlite_master WHERE name = 'specimen_data_points' AND type = 'table'"
        ).fetchone():
            raise NothingToRead(f"{path} is a database, but no AI-Studio project. Export its readings as CSV.")
        sessions = db.execute("SELECT id, name FROM measurement_sessions ORDER BY id").fetchall()
        setups = {id_: _session_setups(db, id_) for id_, _ in sessions}
        for id_, name in sessions:
            try:
                streams += _read_session(db, id_, str(name or "").strip(), setups, contents)
            except NothingToRead:
                contents.warn(f"recording {id_} holds no complete heater cycle")
            if sum(stream.recording.values.size for stream in streams) > MAX_VALUES:
                raise too_many_values(str(path))
    if not streams:
        raise NothingToRead(f"{path} holds no complete heater cycle: the project has no recordings with one.")
    return streams


def _session_setups(db: sqlite3.Connection, id_: int) -> Setups:
    return {
        index: (_profile(json.loads(steps), time_base), DutyCycle(scans, sleeps))
        for index, steps, time_base, scans, sleeps in db.execute(_SETUPS, [id_])
    }


def _read_session(
    db: sqlite3.Connection, id_: int, name: str, setups: dict[int, Setups], contents: ParseResult
) -> list[Stream]:
    kind = None
    with suppress(sqlite3.OperationalError):  # these tables are known only from AI-Studio 3
        kind = next((kit.KINDS.get(uid) for (uid,) in db.execute(_BOARD, [id_])), None)
    specimens = [(tags.best_name(*words), begin, end) for *words, begin, end in db.execute(_SPECIMENS, [id_])]

    @lru_cache(maxsize=1)
    def tag(began: float, ended: float) -> Tag:
        """A cycle takes one label, so the copies that training makes of a specimen count only where it is gone."""
        for label, begin, end in specimens:
            if begin <= began and ended <= end:
                return Tag(label, unset=True) if label == tags.INITIAL else tags.named(label)
        return Tag() if specimens else Tag(name or None, vague=True)

    session = CycleCollector(contents, kind, setups[id_], f"{id_} {name}".strip())
    for sensor, began, ended, time, step, error, clock, *measured in db.execute(_POINTS, [id_]):
        gas, temperature, humidity, pressure = (math.nan if value is None else value for value in measured)
        label = tag(began, ended)
        session.add(sensor, time / 1000, step, gas, temperature, humidity, pressure, label, error or 0, clock or 0)
    return session.finish(known={setup for session in setups.values() for setup in session.values()})
