"""What a column's name says plainly. Datasets are read by these rules, so a name that is gas here must stay so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast, get_args

from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.reading import is_weather

Weather = Literal["temperature", "humidity", "pressure"]
Words = Literal["label", "category", "freshness", "group"]
Role = Literal["gas", "value", "time", "sensor", "chip", "step", "status", "valid", "error", "other"] | Weather | Words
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


@dataclass
class Column:
    at: int
    title: str
    """As the source has it."""
    role: Role
    name: str
    """What a recording calls it."""
    unit: str | None = None
    """A key of `SECONDS` for time, and otherwise one that `units.converted` knows."""
    reason: str = ""
    """Why it is left out."""
    chosen: bool = False
    """The owner or a model has said what it is."""

    def leave_out(self, reason: str = "") -> None:
        self.role, self.name, self.reason = "other", self.title, reason


def words(title: str) -> list[str]:
    """`ESP32.SeaPressure_hPa` has esp32, sea, pressure, h and pa."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", title[:200])]


def squash(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def spelled(name: str) -> str:
    """A column that the recording format names, in the format's letter case."""
    lower = name.lower().replace(" ", "_")
    if lower == "time" or is_weather(lower) or lower in GAS_COLUMNS:
        return lower
    return f"IMS{lower[3:]}" if re.fullmatch(r"ims_(abs|rel)\d+", lower) else name


def column_of(title: str, at: int = 0) -> Column:
    """What a name says by itself."""
    name, key = spelled(title), squash(title[:200])
    if key and (time := _TIME.fullmatch(key)):
        return Column(at, title, "time", "time", time.lastgroup)
    role: Role = next((role for role, pattern in _PATTERNS if pattern.fullmatch(key)), "gas")
    if role == "gas":
        role = next((_WORDS[word] for word in re.findall("[a-z]+", name.lower()) if word in _WORDS), role)
    leaf = spelled(title.rpartition(".")[2])
    return Column(at, title, role, name if role not in WEATHER else leaf if is_weather(leaf) else role)


def columns_of(header: Sequence[str]) -> list[Column]:
    """What each name of a header says, given the others."""
    columns, keys = [column_of(title, at) for at, title in enumerate(header)], [*map(squash, header)]
    _single_letters(columns, keys)
    known, chempro = set(keys), set(CHEMPRO) <= {column.name for column in columns}
    for column, key in zip(columns, keys, strict=True):
        derived = _DERIVED.fullmatch(key)
        if column.role == "gas" and derived and derived[1] in known:
            column.leave_out("derived")
        elif (key == "y" and known.isdisjoint("xaz")) or (
            column.role == "gas" and chempro and column.name not in CHEMPRO
        ):
            column.leave_out()
    _heater_steps(columns, keys)
    return columns


def is_recording(header: Sequence[str]) -> bool:
    """Whether a header is just what the recording format asks for."""
    return sum(title.lower() == "time" for title in header) == 1 and all(
        column.role in ("time", "gas", *WEATHER) and column.name == spelled(column.title)
        for column in columns_of(header)
    )


def _single_letters(found: list[Column], keys: list[str]) -> None:
    """`t`, `h` and `p` are time or weather, unless the channels are simply lettered."""
    if {"a", "b"} <= set(keys):
        return
    timed = any(column.role == "time" for column in found)
    humid = "h" in keys or any(column.role == "humidity" for column in found)
    for at, key in enumerate(keys):
        if key == "t" and not timed and (at == 0 or not humid):
            found[at], timed = Column(at, found[at].title, "time", "time"), True
        elif key == "t" and humid:
            found[at] = Column(at, found[at].title, "temperature", "temperature")
    if any(column.role == "temperature" for column in found):
        letters: dict[str, Weather] = {"h": "humidity", "p": "pressure"}
        for at, key in enumerate(keys):
            if key in letters:
                found[at] = Column(at, found[at].title, letters[key], letters[key])


def _heater_steps(found: list[Column], keys: list[str]) -> None:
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
        found[at].name = GAS_COLUMNS[int(step[2]) - numbers[0]]


def sounds_like_gas(name: str) -> bool:
    """Whether a name speaks for a channel, and is not just one that means nothing else."""
    return _GAS.search(name) is not None


def is_resistance(title: str) -> bool:
    """Also Tasmota's `BME680.Gas`."""
    return re.search(r"resist|regis|ohm|ω|gas.?res|bme6\d\d\W.*gas$", title, re.IGNORECASE) is not None
