"""Saving and opening a model, and the paths that a caller passes. Replay needs no more than this."""

from dataclasses import fields
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile

from enose_models import model
from enosed.disk import replacing
from enosed.errors import BadInput

AnyPath = str | PathLike[str]


def as_path(given: object, name: str, other: str = "") -> Path:
    if not isinstance(given, str | PathLike):
        raise TypeError(f"{name} must be a path{other and ' or '}{other}, not {type(given).__name__}.")
    return Path(given)


def make_room(path: Path) -> Path:
    """Raises if the file cannot be written, which a command wants to know before the work rather than after it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Choose a place that you may write to.") from None
    return path


class Model(model.Model):
    """A trained model. `print` shows what it needs, was trained on and scored."""

    @classmethod
    def of(cls, trained: model.Model) -> "Model":
        return cls(*(getattr(trained, field.name) for field in fields(trained)))

    def save(self, path: AnyPath) -> None:
        """A power cut leaves either the old file or the new one."""
        with replacing(model_path(path)) as file:
            file.write(self.to_bytes())

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<Model {self.id}: {self.summary()}>"


def load_model(path: AnyPath) -> Model:
    """Open a model file. Nothing in one is code, so it is safe to open one from someone else."""
    return Model.of(model.load_model(as_path(path, "model")))


def as_model(given: model.Model | AnyPath | None) -> model.Model | None:
    if given is None or isinstance(given, model.Model):
        return given
    return load_model(as_path(given, "model", "a Model"))


def model_path(given: AnyPath) -> Path:
    path = as_path(given, "path")
    if path.suffix.casefold() == ".csv":
        raise BadInput(f"{path}: a model is no CSV file, and could replace a recording. Give it another ending.")
    return make_room(path)
