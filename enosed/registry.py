"""One sensor's models, and the order in which they were activated.

A model is in the registry as soon as its file is. The index is written after it and in one step, so a crash at any
moment leaves an active model that opens. Only the process that holds the sensor's lock writes the index.
"""

import re
import shutil
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import BaseModel, StringConstraints

from enose_drivers.errors import BadFile
from enose_models.errors import ModelError
from enose_models.model import Model, load_model
from enosed import labels, stored
from enosed.disk import locked, replacing
from enosed.errors import BadInput
from enosed.validation import suggest

SUFFIX = ".enose"
MAX_MODELS = 20
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"

ModelId = Annotated[str, StringConstraints(pattern=ID_PATTERN)]


class Index(BaseModel):
    models: list[ModelId] = []
    """In the order of their arrival, which a wrong wall clock cannot upset."""
    history: list[ModelId] = []
    """The active model comes last, after those that a rollback returns to."""

    @property
    def active(self) -> str | None:
        return self.history[-1] if self.history else None


def read_model(path: Path) -> Model:
    """Load a model, and refuse one whose id or words could not serve in a path or in Home Assistant."""
    model = load_model(path)
    if not re.fullmatch(ID_PATTERN, model.id):
        raise ModelError(f"{path}: the model's id is damaged. Train it again.")
    words = {"id": [model.id], "category": model.categories, "label": model.labels, "freshness": model.freshness_levels}
    try:
        for what, names in words.items():
            for name in names:
                labels.clean(name, what)
    except BadInput as error:
        raise ModelError(f"{path}: {error} Then train again.") from None
    return model


class Registry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._index = folder / "index.json"

    def path(self, model_id: str) -> Path:
        return self.folder / f"{model_id}{SUFFIX}"

    def index(self) -> Index:
        """What the index says, brought in line with the files that are there. Raises `BadFile` if it is unreadable."""
        try:
            index = stored.load(self._index, Index)
        except FileNotFoundError:
            index = Index()
        except stored.NewerFormat:
            raise
        except BadFile as error:
            raise BadFile(f"{error} Activate a model to write it anew.") from None
        return self._with_files(index)

    def usable_index(self) -> Index:
        """As `index`, but a damaged one counts as empty, since the next activation replaces it."""
        try:
            return self.index()
        except stored.NewerFormat:
            raise
        except BadFile:
            return self._with_files(Index())

    def load(self, model_id: str) -> Model:
        if model_id not in (known := self.usable_index().models):
            raise BadInput(f"The registry has no model {model_id!r}. {suggest(model_id, known)}")
        model = read_model(self.path(model_id))
        if model.id != model_id:
            raise ModelError(f"{self.path(model_id)} holds the model {model.id}. Move it out, and activate the file.")
        return model

    def load_active(self) -> Model | None:
        active = self.index().active
        if active and not self.path(active).exists():
            raise ModelError(f"The active model's file {self.path(active)} is gone. Activate a model, or roll back.")
        return self.load(active) if active else None

    def store(self, source: Path) -> Model:
        """Check a model file and copy it in, without activating it."""
        model = read_model(source)
        with source.open("rb") as file:
            self.copy_in(model.id, file)
        return model

    def copy_in(self, model_id: str, source: BinaryIO) -> None:
        """Copy in a file that `read_model` has passed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        # Locked, so that the draft is not swept away as a dead process's.
        with locked(self.folder), replacing(self.path(model_id)) as copy:
            shutil.copyfileobj(source, copy)

    def activate(self, model_id: str) -> None:
        index = self.usable_index()
        index.history = [*(other for other in index.history if other != model_id), model_id]
        self._save(index)

    def previous(self) -> str:
        """The model that a rollback returns to."""
        history = self.index().history
        if len(history) < 2:
            raise BadInput("There is no earlier model to roll back to.")
        return history[-2]

    def roll_back(self) -> None:
        index = self.index()
        index.history.pop()
        self._save(index)

    def deactivate(self) -> None:
        self._save(Index(models=self.usable_index().models))

    def tidy(self) -> None:
        """Note the arrival of models that were stored and not activated, and keep to the cap."""
        self._save(self.usable_index())

    def _with_files(self, index: Index) -> Index:
        present = {path.stem for path in self.folder.glob(f"*{SUFFIX}") if re.fullmatch(ID_PATTERN, path.stem)}
        return Index(
            models=[known for known in index.models if known in present] + sorted(present - set(index.models)),
            history=[known for known in index.history if known in present or known == index.active],
        )

    def _save(self, index: Index) -> None:
        # Those that no rollback leads to go first, oldest first, but never the newest arrival or the active one.
        expendable = [other for other in index.models[:-1] if other not in index.history] + index.history[:-1]
        dropped = expendable[: max(len(index.models) - MAX_MODELS, 0)]
        kept = {name: [other for other in ids if other not in dropped] for name, ids in index}
        stored.save(self._index, Index(**kept))
        for model_id in dropped:
            self.path(model_id).unlink(missing_ok=True)
