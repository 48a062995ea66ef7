"""Telling a node's gas channels, and the air's weather, from all else that it reports."""

import re
from collections.abc import Collection, Sequence

from enose_drivers.schema.names import WEATHER, Column, column_of, is_resistance, spelled, words

_KINDS = {
    "a clock": "time timestamp uptime runtime millis micros elapsed since seen epoch minutes seconds hours date "
    "datetime ts clock interval period duration",
    "a counter": "count counter cnt seq sequence boots reboots restarts packets errors retries tick ticks",
    "a status": "status state flag valid ok error alarm ready enabled connected online accuracy stable stabilization "
    "calibrated warm warmup mode",
    "power": "battery batt bat vbat vbatt vcc vdd vin vsys vbus supply power energy solar charge charging",
    "signal strength": "rssi snr lqi linkquality link wifi dbm strength",
    "the node's own": "cpu heap memory mem firmware fw version update loadavg mqtt sleep reset restart boot",
    "a setting": "offset calibration threshold setpoint",
    "not of the air": "lux illuminance light uv motion occupancy altitude dew",
}
_REASONS = {word: reason for reason, listed in _KINDS.items() for word in listed.split()}
_SENSOR = re.compile(r"(?:mq|tgs|mics|sgp|mp|gm)\d*[a-z]?|adc\d*|s?raw|t?voc|nox|gas")
"""Beside one of these, a count is a converter's."""
_STAGES = (
    "raw sraw adc count counts ticks value resistance ohm ohms",
    "voltage volt volts v mv rs",
    "ppm ppb ratio ro r0 log ln diff delta norm normalized avg average mean min max index percent percentage pct "
    "baseline filtered smooth smoothed corrected compensated slope std",
)
_STAGE = {word: stage for stage, listed in enumerate(_STAGES) for word in listed.split()}
"""How far a word puts a value from what the sensor gave."""
_BSEC = {"iaq", "siaq", "equivalent", "bvoc", "breath", "percentage"}
"""What Bosch's library makes of a gas resistance."""
_NOT_THE_AIR = re.compile(
    r"cpu|core|chip|device|internal|mcu|soc|die|board|pcb|esp\d*|rp2040|pico|rtc|delta|diff|change|rate|trend|offset"
    r"|calibration|set|setpoint|target|min|max|avg|average|mean|sea|sealevel|msl|slp|dew|wet|feels|apparent|plate|vapou?r"
)
_STEP = re.compile(r"(?:gas|heater|profile) (?:index|idx|step)$")
ANOTHER = "as likely as {}"


def sift_gas(columns: Sequence[Column]) -> None:
    """Leave out what has a name that is not plain, but is housekeeping or derived from a column beside it."""
    has_battery = any("bat" in column.title.casefold() for column in columns)
    for column in [column for column in columns if column.role == "gas"]:
        own, leaf = words(column.title), column_of(column.title.rpartition(".")[2])
        reason = next((_REASONS[word] for word in own if word in _REASONS), None)
        if _STEP.search(" ".join(own)):
            column.role = "step"
        elif leaf.role in ("time", "step", "status", "valid", "error"):
            column.role, column.unit = leaf.role, leaf.unit
        elif reason and not (reason == "a counter" and any(map(_SENSOR.fullmatch, own))):
            column.leave_out(reason)
        elif leaf.role == "other" and leaf.title.isalpha():
            column.leave_out()
    gases = {column.at: set(words(column.title)) for column in columns if column.role == "gas"}
    raw = next((columns[at].title for at in gases if is_resistance(columns[at].title) or gases[at] == {"gas"}), None)
    for at, own_words in gases.items():
        if own_words == {"voltage"} and (has_battery or len(gases) > 1):
            columns[at].leave_out("power, or derived")
        elif source := (raw if own_words & _BSEC else None) or _source(own_words, gases, columns):
            columns[at].leave_out(f"derived from {source}")


def _source(own: set[str], gases: dict[int, set[str]], columns: Sequence[Column]) -> str | None:
    """`mq2_raw` for `mq2_ppm`, and also for `mq2_lpg_ppm`."""

    def stage(name: set[str]) -> int:
        return max((_STAGE.get(word, 0) for word in name), default=0)

    stem = own - _STAGE.keys()
    for at, other in gases.items() if stage(own) else ():
        theirs = other - _STAGE.keys()
        is_part = theirs < stem and any(word[0].isalpha() and word[-1].isdigit() for word in theirs)
        if stage(other) < stage(own) and (theirs == stem or is_part):
            return columns[at].title
    return None


def choose_weather(columns: Sequence[Column], empty: Collection[str]) -> None:
    """Keep one column for each kind: the air's own, plainly named, or else measured beside the gas."""
    of_gas = {word for column in columns if column.role == "gas" for word in words(column.title)}

    def merit(column: Column) -> tuple[bool, ...]:
        own = set(words(column.title))
        plain, airy = spelled(column.title) == column.name, bool(own & {"air", "ambient", "amb", "env"})
        return column.title not in empty, plain, airy, bool(own & of_gas), "raw" not in own

    best: dict[str, Column] = {}
    for column in sorted((column for column in columns if column.role in WEATHER), key=merit, reverse=True):
        if any(_NOT_THE_AIR.fullmatch(word) or word in _REASONS for word in set(words(column.title)) - of_gas):
            column.leave_out("not the air's")
        elif (first := best.setdefault(column.name, column)) is not column:
            column.leave_out(
                ANOTHER.format(first.title) if merit(first) == merit(column) else f"less likely than {first.title}"
            )
