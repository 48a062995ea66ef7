"""Reading TOML, and errors that name the key and the nearest right one: for configurations, recipes and commands."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from enosed.errors import BadInput

MAX_BYTES = 1 << 20
_PLAINER = {
    "missing": "this key is required.",
    "path_type": "must be a path in quotes.",
    "tuple_type": "must be a list in square brackets.",
}


def read_toml(path: Path, cure: str) -> dict[str, Any]:
    """`cure` says how to name the right file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise BadInput(f"{path}: over {MAX_BYTES >> 20} MiB, the limit. {cure}")
        return tomllib.loads(text)
    except PermissionError:
        raise BadInput(f"{path}: you may not read it. Run the command with sudo.") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. {cure}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except RecursionError:
        raise BadInput(f"{path}: nested too deeply. {cure}") from None
    except ValueError as error:
        raise BadInput(f"{path}: not valid TOML: {error}. {_toml_cure(text, str(error))}") from None


def _toml_cure(text: str, error: str) -> str:
    """A curly quote or a no-break space, pasted from a web page, looks right until it is named."""
    if place := re.search(r"line (\d+), column (\d+)", error):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not character.isascii():
            return f"The character there is a {unicodedata.name(character, 'stray one')}: type it again in plain ASCII."
    return 'Write each key once, as key = "text" or key = 1.5, and each path with forward slashes.'


def suggest(word: str, choices: Collection[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    if nearest := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"The choices are: {', '.join(choices)}." if choices else "There are none yet."


def explain(error: ValidationError, table: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """One line a fault, with lists counted from 1. Values are left out, as one may be a password."""
    for fault in error.errors():
        steps = [str(step + 1) if isinstance(step, int) else step for step in fault["loc"]]
        place = f"{prefix}{'.'.join(steps)}".rstrip(".")
        if fault["type"] == "extra_forbidden" and steps in (["state_dir"], ["log_level"]) and prefix:
            yield f"{place}: this key belongs at the top of the file, above every [table]."
        elif fault["type"] == "extra_forbidden":
            yield f"{place}: unknown key. {suggest(steps[-1], table.model_fields)}"
        else:
            words = _PLAINER.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            yield f"{place}: {words}" if place else words
