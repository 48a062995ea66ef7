"""A model's metadata in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

from enose_models.input_spec import CONDITIONS


def summary(card: Mapping[str, Any]) -> str:
    score, own = card["held_out"], card.get("self_test")
    if score is None:
        named = f"; it names {own['named']} of its own {counted(own['recordings'], 'recording')}" if own else ""
        return f"unverified: untested on a new day, as no smell was recorded in two groups{named}"
    interval = f" ({score['low']:.0%} to {score['high']:.0%})" if "low" in score else ""
    text = f"{score['accuracy']:.0%} right on held-out groups{interval}, where chance is {score['chance']:.0%}"
    if score.get("low", score["accuracy"]) <= score["chance"]:
        text += ", so it may be no better than chance"
    if card["unverified"]:
        text += f"; {counted(len(card['unverified']), 'smell')} unverified"
    return text


def describe(card: Mapping[str, Any]) -> str:
    data, needs, score = card["trained_on"], card["needs"], card["held_out"]
    rows = [
        ("Model", f"{card['id']} (recipe {card['recipe']})"),
        ("Score", summary(card)),
        ("Labels", _listed(card["labels"])),
        ("Categories", _listed(card["categories"])),
        ("Freshness", " < ".join(card["freshness_levels"])),
        ("Unverified", _listed(card["unverified"])),
        ("Trained on", f"{counted(data['recordings'], 'recording')} in {counted(data['groups'], 'group')}"),
        ("Channels", _listed(needs["channels"])),
        *((words.capitalize(), needs[key]) for key, words in CONDITIONS.items()),
        ("Cadence", needs["cadence"] and f"a reading every {needs['cadence'][0]:.3g} s"),
        ("Lag", data.get("lag") and f"the sensors respond {data['lag']:.0f} s after a stretch starts"),
        *((f"Views ({step})", _listed(views)) for step, views in card["chosen"].items()),
    ]
    if score:
        rows.append(("Held out", f"{counted(score['recordings'], 'recording')} in {counted(score['folds'], 'fold')}"))
        rows.append(("Answers", f"{score['named']:.0%} of them named, {score['wrong']:.0%} named wrongly"))
    rows += [("Advice", advice) for advice in card["advice"]]
    width = max(len(name) for name, text in rows if text)
    return "\n".join(f"{name:<{width}}  {text}" for name, text in rows if text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names)
