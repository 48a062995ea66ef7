"""The model file: a zip of `model.json` and two plain arrays, into which the JSON points. Nothing in it is code."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from enose_models.errors import ModelError


@dataclass(frozen=True, eq=False)
class Serializable:
    """A frozen dataclass of arrays, JSON values, tuples and other parts.

    The file stores each part's tag and field names. So a class can be renamed freely, but not its tag or its fields.
    """

    kinds: ClassVar[dict[str, type["Serializable"]]] = {}
    tag: ClassVar[str]

    def __init_subclass__(cls, tag: str | None = None) -> None:
        if tag:
            cls.tag, Serializable.kinds[tag] = tag, cls


FORMAT = 2
LARGEST = {"model.json": 16 << 20, "floats.npy": 96 << 20, "ints.npy": 48 << 20}
"""Bytes, unpacked. A model of 50 labels takes under 2 MiB."""
_TYPES = {"floats": np.dtype("<f8"), "ints": np.dtype("<i8")}


class _Packer:
    def __init__(self) -> None:
        self.arrays: dict[str, list[NDArray[Any]]] = {name: [np.empty(0, kind)] for name, kind in _TYPES.items()}
        self._filled = dict.fromkeys(_TYPES, 0)

    def pack(self, value: Any) -> Any:
        if isinstance(value, Serializable):
            return {
                "part": value.tag,
                "fields": {f.name: self.pack(getattr(value, f.name)) for f in fields(value)},
            }
        if isinstance(value, np.ndarray):
            name = "floats" if value.dtype.kind == "f" else "ints"
            self.arrays[name].append(value.astype(_TYPES[name]).ravel())
            self._filled[name] += value.size
            return {"array": name, "start": self._filled[name] - value.size, "shape": value.shape}
        if isinstance(value, Mapping):
            return {"table": {key: self.pack(item) for key, item in value.items()}}
        return [self.pack(item) for item in value] if isinstance(value, tuple | list) else value


Builder = Callable[[str, dict[str, Any]], Any]
"""Makes a part from its tag and its fields."""


def _build(tag: str, fields: dict[str, Any]) -> Serializable:
    return Serializable.kinds[tag](**fields)


def _unpack(value: Any, arrays: Mapping[str, NDArray[Any]], build: Builder) -> Any:
    if isinstance(value, list):
        return tuple(_unpack(item, arrays, build) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]][value["start"] :][: math.prod(value["shape"])].reshape(value["shape"])
    if "table" in value:
        return {key: _unpack(item, arrays, build) for key, item in value["table"].items()}
    return build(value["part"], {key: _unpack(item, arrays, build) for key, item in value["fields"].items()})


def _members(part: Serializable) -> dict[str, bytes]:
    packer = _Packer()
    members = {"model.json": json.dumps({"format": FORMAT, "model": packer.pack(part)}, allow_nan=False).encode()}
    for name, arrays in packer.arrays.items():
        np.save(buffer := io.BytesIO(), np.concatenate(arrays), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    return members


def digest(part: Serializable) -> str:
    return hashlib.sha256(b"".join(_members(part).values())).hexdigest()


def to_bytes(part: Serializable) -> bytes:
    """The same part always gives the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in _members(part).items():
            if len(content) > LARGEST[name]:
                raise ModelError(f"the model would be over {LARGEST[name] >> 20} MiB. Use a smaller recipe or dataset")
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)
"""What reading or trying out a damaged model raises, besides `OSError` and `MemoryError`."""


def read(path: Path, migrations: Mapping[int, Builder]) -> Any:
    """`migrations` has a builder for each earlier format. Raises `ModelError`, or one of `DAMAGE`."""
    if path.stat().st_size > sum(LARGEST.values()):
        raise ModelError(f"{path} is too large to be a model. Make one with `enosed train`")
    with zipfile.ZipFile(path) as archive:
        document = json.loads(_member(archive, "model.json"))
        if not (build := {**migrations, FORMAT: _build}.get(document["format"])):
            raise ModelError(f"{path} has model format {document['format']}, and this is {FORMAT}. Upgrade enosed")
        arrays = {name: np.load(io.BytesIO(_member(archive, f"{name}.npy")), allow_pickle=False) for name in _TYPES}
    if any(arrays[name].dtype != kind for name, kind in _TYPES.items()) or not np.isfinite(arrays["floats"]).all():
        raise ValueError("its arrays are not finite numbers")
    return _unpack(document["model"], arrays, build)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > LARGEST[name]:
        raise ValueError(f"{name} is over {LARGEST[name] >> 20} MiB")
    with archive.open(name) as member:
        return member.read(LARGEST[name] + 1)
