"""The payloads that Home Assistant's entities read. Every key is always there, and is null when it does not apply."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from enose_drivers.reading import Layout
from enose_models.taxonomy import format_label
from enosed import labels
from enosed.core.events import NOT_RECOGNISED, UNCLEAR, LabelPath, Verdict
from enosed.homeassistant.state import Form
from enosed.status import Notice, SensorStatus

SMELL_EVENTS = ("recognised", "ambiguous", "unknown")
MAX_STATE = 255
"""Characters that Home Assistant keeps of a state."""
MAX_RAW_CHANNELS = 64
WEATHER_STEPS = {"temperature": 0.3, "humidity": 2.0, "pressure": 1.0}
"""How far a value must move to be published again, as each change is a row in Home Assistant's recorder."""
GAS_STEP = 0.02
"""The same for a gas channel, as a share of its value."""

Payload = dict[str, Any]


def state(status: SensorStatus) -> Payload:
    verdict = status.verdict
    return {
        "phase": status.phase,
        "air_changed": status.air_changed,
        "odour": status.odour,
        "odour_rising": status.odour_rising,
        **(_words(verdict) if verdict else LabelPath()._asdict()),
        "ambiguous": bool(verdict and verdict.ambiguous),
        "unknown": bool(verdict and verdict.unknown),
        "confidence": verdict and round(100 * verdict.confidence),
        "best_guess": verdict and _as_state(format_label((None, verdict.guess.label or "", verdict.guess.freshness))),
        "details": _details(verdict),
    }


def smell(verdict: Verdict) -> Payload:
    kind = "unknown" if verdict.unknown else "ambiguous" if verdict.ambiguous else "recognised"
    return {"event_type": kind, **verdict.answer._asdict(), "confidence": round(100 * verdict.confidence)}


def teaching_and_health(
    status: SensorStatus, form: Form, notice: Notice | None, counters: Mapping[str, int]
) -> Payload:
    job, ready = status.recording or status.training, status.online and not status.warming
    troubles = [text for text in (status.problem, status.model_problem, *status.warnings.values()) if text]
    return {
        "form": form.model_dump(),
        "activity": _clip(job.step) if job else "idle",
        "progress": job and round(100 * job.done),
        "result": notice and _clip(notice.message),
        "model": status.model.id if status.model and status.model.id in status.models else None,
        "menu": fingerprint(status.models),
        "score": _clip(status.model.summary) if status.model else "no model yet",
        "recordings": sum(status.taught.values()),
        "taught": dict(status.taught),
        "problem": bool(troubles),
        "health": _clip(" ".join(troubles)) or ("ok" if status.online else "waiting for a reading"),
        "faults": sum(counters.values()),
        "counters": dict(counters),
        "warmup_minutes": math.ceil(status.warmup / 60) if status.warmup else 0 if ready else None,
        "heated_hours": None if status.heated_hours is None else int(status.heated_hours),
    }


def values(status: SensorStatus, shown: Mapping[str, float | None]) -> dict[str, float | None]:
    """The latest reading, keeping each value of `shown` that has hardly moved."""
    fresh: dict[str, float | None] = {}
    for key, column in value_columns(status.layout).items():
        old, new = shown.get(key), status.values.get(column)
        if new is None or not math.isfinite(new):
            fresh[key] = None
        elif old is not None and abs(new - old) < WEATHER_STEPS.get(key, GAS_STEP * abs(old)):
            fresh[key] = old
        else:
            fresh[key] = round(new, 1) if key in WEATHER_STEPS else float(f"{new:.6g}")
    return fresh


@lru_cache(maxsize=256)
def value_columns(layout: Layout | None) -> dict[str, str]:
    """Columns by their key in `values`. Keys go into templates, which are code, so an odd name is hashed."""
    if layout is None:
        return {}
    # Of one weather column per heater step, the first stands for all.
    weather = {name.split("_")[0]: name for name in reversed(layout.columns) if name not in layout.gas}
    plain = re.compile(r"\w{1,40}", re.ASCII).fullmatch
    return weather | {name if plain(name) else fingerprint([name]): name for name in layout.gas[:MAX_RAW_CHANNELS]}


def fingerprint(words: Sequence[str]) -> str:
    return hashlib.sha256(ascii(tuple(words)).encode()).hexdigest()[:10]


def _words(verdict: Verdict) -> dict[str, str | None]:
    """A stage that was taught always has a word, so that "no confident answer" differs from "no verdict"."""
    withheld = NOT_RECOGNISED if verdict.unknown else UNCLEAR
    return {
        stage: _as_state(answer) if answer else withheld if guess or stage == "label" else None
        for stage, answer, guess in zip(LabelPath._fields, verdict.answer, verdict.guess, strict=True)
    }


def _as_state(word: str) -> str:
    """A model that was trained elsewhere may hold a word that would pass for one of Home Assistant's, or ours."""
    return _clip(f'"{word}"' if labels.key(word) in {*labels.RESERVED, NOT_RECOGNISED, UNCLEAR} else word)


def _details(verdict: Verdict | None) -> Payload:
    names = ("votes", "runner_up", "guess", "probabilities", "reason", "settled", "verified", "model")
    fields = verdict.as_dict() if verdict else {}
    return {name: fields.get(name) for name in names}


def _clip(text: str) -> str:
    return text if len(text) <= MAX_STATE else text[: MAX_STATE - 1] + "…"
