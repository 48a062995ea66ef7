"""What a column's name says that it holds. Files and wires share it."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, cast, get_args

import numpy as np

from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.reading import Floats, is_weather

Weather = Literal["temperature", "humidity", "pressure"]
Words = Literal["label", "category", "freshness", "group"]
Role = Literal["gas", "time", "sensor", "chip", "step", "status", "valid", "error", "other"] | Weather | Words
WEATHER: tuple[Weather, ...] = get_args(Weather)
WORDS: tuple[Words, ...] = get_args(Words)

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
CHEMPRO = tuple(f"IMS_abs{number}" for number in (*range(1, 8), *range(9, 16)))

_UNITS = (
    r"(?P<ns>ns|nanos(?:econds)?)|(?P<us>[uμ]s|micros(?:econds)?)|(?P<ms>ms|msecs?|millis(?:econds?)?)"
    r"|(?P<s>s|secs?|seconds?)|(?P<min>mins?|minutes?)|(?P<h>h|hrs?|hours?)|(?P<d>days)"
)
_TIME = re.compile(
    r"(?:(?:elapsed|unix|epoch|real|rel|relative|abs|local|utc|log|pc|host|system|sample|measurement|initialreal)?"
    r"(?:time(?:stamp)?|date(?:time)?|timer|uptime|runtime|timeclock|clock|elapsed|epoch|ts|createdat|utc|ticks"
    r"|zeit|uhrzeit|datum|temps|tiempo|tempo|waktu)"
    r"(?:since\w+?|elapsed|utc|local|iso|unix|epoch|hhmmss)?(?:in)?|t(?=[a-z]{2})|(?=ms|[a-z]{3}))"
    rf"(?:{_UNITS})?"
)
_CHIP = r"(?:[a-z]+\d+x?|bme|dht|sht|raw|air|amb|ambient|rel|relative|comp|env)?"
# The first that matches counts. Names are compared in lower case, without spaces or punctuation.
_ROLES: tuple[tuple[Role, str], ...] = (
    ("step", r"(?:gas|heater|heaterprofile|profile|hp|cycle)?step(?:index|idx|no)?"),
    ("step", r"(?:gas|heater|profile)(?:index|idx)"),
    ("valid", r"gasvalid|heat(?:er)?stab(?:le|ility)?"),
    ("other", r".*(?:heater|altitude|dewpoint|heatindex|accuracy|predict|probabil|estimate|unnamed|battery).*"),
    ("other", r"abs(?:olute)?hum.*|alt|altm|wind.*|rssi|vbat|lat(?:itude)?|lon(?:gitude)?|flow(?:rate)?.*|pump|valve"),
    ("temperature", rf".*temp[eé]ratur.*|{_CHIP}temp(?:\d*|.*[cf]|celsius|fahrenheit)"),
    ("temperature", r"t(?:deg)?[cf]|tamb(?:ient)?|tair|suhu"),
    ("humidity", rf".*(?:humid|feucht|humedad|umidad|kelemba[bp]).*|{_CHIP}(?:hum[id]?|rh)(?:\d*|rh|pct|percent)"),
    ("pressure", r".*(?:pressure|druck|pression|presi[oó]n|tekanan).*"),
    ("pressure", rf"{_CHIP}(?:press?|baro)(?:\d*|[hk]?pa|mbar)|p?[hk]pa|ppa"),
    ("label", r"(?:label|class|smell|odou?r|scent|target|substance|specimen|analyte|food)s?(?:name|tag|id|type|no)?"),
    ("label", r"(?:gas|sample)(?:name|type|label|class)|groundtruth|kelas|klasse|class?e"),
    ("category", r"category"),
    ("freshness", r"freshness"),
    ("group", r"(?:group|session|batch|bottle|day)(?:id|no|name)?"),
    ("sensor", r"(?:sensor|device|board|chip)(?:index|idx|no|nr|num|number|name)?|(?:device|board)id"),
    ("chip", r"(?:sensor|chip)id"),
    ("status", r"status"),
    ("error", r"error(?:code)?"),
    ("other", r"(?:row|line|sample|record|reading|meas|measurement|cycle|scan|scanningcycle|trial|run|datapoint)s?"
     r"(?:id|index|idx|no|nr|num|number|count)?|id|index|idx|count|cnt|counter|seq|sequence|serial|number|year|month"),
    ("other", r"tvc|quality|grade|score|result|answer|output|concentration.*|conc|fold|split|phase|state|mode|idac"
     r"|scanning.*|.*status|notes?|comments?|remarks?|description|.*label|"),
)  # fmt: skip
_PATTERNS = [(role, re.compile(pattern)) for role, pattern in _ROLES]
_WORDS: dict[str, Role] = {
    word: cast(Role, role)
    for role, words in (
        ("temperature", "temp"),
        ("humidity", "hum humi rh"),
        ("pressure", "pres press"),
        ("other", "id idx flag alarm ready detected label class target serial cycle set fan distance duration"),
        ("other", "age days hours fresh ripe ripeness spoiled spoilage"),
    )
    for word in words.split()
}
"""One word of a longer name, as in `Temp_DHT22`."""
_DERIVED = re.compile(r"(.+?)(?:log|ln|diff|delta|ratio|norm|normalized|avg|mean)")
_GAS = re.compile(
    r"\d|^[^ikn]$|gas|res|ohm|sensor|voc|raw|adc|volt|iaq|pp[mb]|smoke|lpg|\b(?:co|eth)\b|(?:ol|[aeo]ne|gen|ia)\b", re.I
)
_HEATER_STEP = re.compile(r"(r|res|resistance|gasres[a-z]*|step|gas)(\d+)(?:k?ohms?|k?ω)?")


class ColumnRole(NamedTuple):
    role: Role
    name: str
    """What a recording calls the column."""
    unit: str | None = None
    """A key of `SECONDS` for time, `F` for Fahrenheit, `k` for kilo-ohms of a heater step."""


def squash(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def spelled(name: str) -> str:
    """A column that the recording format names, in the format's letter case."""
    lower = name.lower().replace(" ", "_")
    if lower == "time" or is_weather(lower) or lower in GAS_COLUMNS:
        return lower
    return f"IMS{lower[3:]}" if re.fullmatch(r"ims_(abs|rel)\d+", lower) else name


def column_role(name: str) -> ColumnRole:
    """What a name says by itself."""
    name, key = spelled(name), squash(name[:200])
    if key and (time := _TIME.fullmatch(key)):
        return ColumnRole("time", "time", time.lastgroup)
    role: Role = next((role for role, pattern in _PATTERNS if pattern.fullmatch(key)), "gas")
    if role == "gas":
        role = next((_WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in _WORDS), role)
    if role in WEATHER and not is_weather(name):
        return ColumnRole(role, role, "F" if role == "temperature" and key.endswith(("f", "fahrenheit")) else None)
    return ColumnRole(role, name)


def column_roles(header: Sequence[str]) -> list[ColumnRole]:
    """What each name of a header says, given the others. Of two columns for one kind of weather, the first counts."""
    found = [column_role(name) for name in header]
    keys = [squash(name) for name in header]
    _single_letters(found, keys)
    known, chempro = set(keys), set(CHEMPRO) <= {column.name for column in found}
    taken = {name for name in map(spelled, header) if is_weather(name)}
    for at, (role, name, _) in enumerate(found):
        derived = _DERIVED.fullmatch(keys[at])
        if (
            (role == "gas" and derived and derived[1] in known)
            or (keys[at] == "y" and known.isdisjoint("xaz"))
            or (role == "gas" and chempro and name not in CHEMPRO)
            or (role in WEATHER and name in taken and name != spelled(header[at]))
        ):
            found[at] = ColumnRole("other", header[at])
        elif role in WEATHER:
            taken.add(name)
    _heater_steps(found, keys)
    return found


def is_recording(header: Sequence[str]) -> bool:
    """Whether a header is just what the recording format asks for."""
    found = column_roles(header)
    return sum(title.lower() == "time" for title in header) == 1 and all(
        column.role in ("time", "gas", *WEATHER) and column.name == spelled(title)
        for title, column in zip(header, found, strict=True)
    )


def _single_letters(found: list[ColumnRole], keys: list[str]) -> None:
    """`t`, `h` and `p` are time or weather, unless the channels are simply lettered."""
    if {"a", "b"} <= set(keys):
        return
    timed = any(column.role == "time" for column in found)
    humid = "h" in keys or any(column.role == "humidity" for column in found)
    for at, key in enumerate(keys):
        if key == "t" and not timed and (at == 0 or not humid):
            found[at], timed = ColumnRole("time", "time"), True
        elif key == "t" and humid:
            found[at] = ColumnRole("temperature", "temperature")
    if any(column.role == "temperature" for column in found):
        letters: dict[str, Weather] = {"h": "humidity", "p": "pressure"}
        for at, key in enumerate(keys):
            if key in letters:
                found[at] = ColumnRole(letters[key], letters[key])


def _heater_steps(found: list[ColumnRole], keys: list[str]) -> None:
    """Exactly ten numbered resistances are a BME688's cycle."""
    steps = {
        at: step for at, key in enumerate(keys) if found[at].role == "gas" and (step := _HEATER_STEP.fullmatch(key))
    }
    numbers = sorted(int(step[2][:9]) for step in steps.values())
    stems = {step[1] for step in steps.values()}
    if len(stems) != 1 or numbers not in (list(range(10)), list(range(1, 11))):
        return
    if stems == {"gas"} and "time" in keys:
        return  # a recording, whose names stand
    for at, step in steps.items():
        found[at] = ColumnRole("gas", GAS_COLUMNS[int(step[2]) - numbers[0]], "k" if in_kilo_ohms(keys[at]) else None)


def sounds_like_gas(name: str) -> bool:
    """Whether a name speaks for a channel, and is not just one that means nothing else."""
    return _GAS.search(name) is not None


def in_kilo_ohms(name: str) -> bool:
    return squash(name).endswith(("kohm", "kohms", "kω"))


def converted(values: Floats, column: ColumnRole) -> Floats:
    """In °C, hPa and ohms. Pressure goes by its size: files misname the unit, but air is near 1000 hPa."""
    if column.role == "pressure":
        return np.round(values * np.where(values > 2000, 0.01, np.where((values > 50) & (values < 120), 10, 1)), 8)
    if column.unit == "F":
        return np.round((values - 32) / 1.8, 4)
    return np.round(values * 1000, 6) if column.unit == "k" else values


def steady_rise(values: Floats) -> float:
    """By how much it goes up a row, or 0 if it does not count up evenly."""
    gaps = np.diff(values)
    usual = float(np.median(gaps))
    return usual if usual > 0 and np.mean(np.abs(gaps - usual) <= 0.2 * usual) > 0.8 else 0.0
