"""The small JSON files of the state folder. Each carries its format's version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from enose_drivers.errors import BadFile
from enosed.disk import replacing

FORMAT = 1
MAX_BYTES = 1 << 20

Content = TypeVar("Content", bound=BaseModel)


class NewerFormat(BadFile):
    """Unlike a damaged file, this one must not be written over."""


class _Versioned(BaseModel):
    format: int


def load(path: Path, kind: type[Content]) -> Content:
    """Raises `FileNotFoundError`, `NewerFormat`, or `BadFile` if it is damaged."""
    with path.open("rb") as file:
        text = file.read(MAX_BYTES)
    try:
        if (found := _Versioned.model_validate_json(text).format) > FORMAT:
            raise NewerFormat(f"{path} is in format {found}, and this enosed reads format {FORMAT}. Update enosed.")
        return kind.model_validate_json(text)
    except ValidationError:
        raise BadFile(f"{path} is damaged.") from None


def save(path: Path, content: BaseModel) -> None:
    with replacing(path) as file:
        file.write(json.dumps({"format": FORMAT, **content.model_dump(mode="json")}, indent=1).encode() + b"\n")
