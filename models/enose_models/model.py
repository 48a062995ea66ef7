"""A trained model, and opening one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from enose_models import card, serialization
from enose_models.decision import Caution, Pool, judge
from enose_models.ensemble import Ensemble
from enose_models.errors import ModelError
from enose_models.features import Batch
from enose_models.input_spec import CONDITIONS, InputSpec
from enose_models.serialization import Serializable
from enose_models.taxonomy import CATEGORY, LABEL, Taxonomy


@dataclass(frozen=True, eq=False)
class Model(Serializable, tag="Model"):
    id: str
    """The day of training, and four digits of a hash of all the rest."""
    needs: InputSpec
    taxonomy: Taxonomy
    freshness_levels: tuple[str, ...]
    """From the freshest to the most spoiled."""
    brain: Ensemble
    cautions: tuple[Caution, Caution]
    """For windows without an onset, and with one."""
    facts: Mapping[str, Any]
    """`recipe`, `trained_on`, `chosen`, `held_out`, `unverified` and `advice`."""

    @property
    def categories(self) -> tuple[str, ...]:
        return self._names(CATEGORY)

    @property
    def labels(self) -> tuple[str, ...]:
        return self._names(LABEL)

    @property
    def card(self) -> dict[str, Any]:
        """All that is known about the model, as JSON values."""
        needs = self.needs
        return {
            "id": self.id,
            "format": serialization.FORMAT,
            "needs": {
                "channels": [*needs.channels, *needs.weather],
                **needs.conditions,
                "cadence": needs.cadence,
                "climate": needs.climate,
            },
            "categories": self.categories,
            "labels": self.labels,
            "freshness_levels": self.freshness_levels,
            **self.facts,
        }

    def summary(self) -> str:
        return card.summary(self.card)

    def describe(self) -> str:
        return card.describe(self.card)

    def to_bytes(self) -> bytes:
        return serialization.to_bytes(self)

    def _names(self, stage: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for smell in self.taxonomy.smells if (name := smell[stage])))


def load_model(path: Path) -> Model:
    """Open a model and try it out, so that one which loads also runs."""
    try:
        model = serialization.read(Path(path))
        if not isinstance(model, Model) or not re.fullmatch(r"\d{4}-\d\d-\d\d-[0-9a-f]{4}", model.id):
            raise ValueError("it holds something else")
        _try_out(model)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelError(f"{path}: {error.strerror}. Give a file that `enosed train` wrote") from error
    except (*serialization.DAMAGE, OSError, MemoryError, ArithmeticError) as error:
        raise ModelError(f"{path} is damaged or is not a model ({error}). Copy it again, or train anew") from error
    return model


def _try_out(model: Model) -> None:
    needs = model.needs
    columns = needs.locate((*needs.channels, *needs.weather), dict.fromkeys(CONDITIONS))
    batch = Batch(np.ones((1, 5, len(needs.channels))), np.ones((1, len(columns))))
    for onset in (False, True):
        shares, strangeness = model.brain.weigh(batch, onset)
        judge(model.taxonomy, model.cautions[onset], Pool(shares[0], strangeness[0], 0), None)
    model.describe()
