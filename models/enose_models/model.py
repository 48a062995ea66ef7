"""A trained model, and opening one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from enose_models import card, format1, serialization
from enose_models.decision import Predictor
from enose_models.errors import ModelError
from enose_models.features import SUMMARY_ROWS, Batch
from enose_models.input_spec import CONDITIONS, InputSpec
from enose_models.serialization import Serializable
from enose_models.taxonomy import CATEGORY, LABEL, Taxonomy


@dataclass(frozen=True, eq=False)
class Model(Serializable, tag="model"):
    id: str
    """The day of training, and four digits of a hash of all the rest."""
    input_spec: InputSpec
    taxonomy: Taxonomy
    freshness_levels: tuple[str, ...]
    """From the freshest to the most spoiled."""
    predictors: tuple[Predictor, ...]
    """The first whose context the stream has seen is asked. The last needs none."""
    metadata: Mapping[str, Any]
    """`recipe`, `trained_on`, `chosen`, `held_out`, `self_test`, `unverified` and `advice`."""
    knows_purges: bool = False
    """Whether it was taught purges, and so can judge a signal that is still moving."""

    @property
    def categories(self) -> tuple[str, ...]:
        return self._names(CATEGORY)

    @property
    def labels(self) -> tuple[str, ...]:
        return self._names(LABEL)

    @property
    def card(self) -> dict[str, Any]:
        """All that is known about the model, as JSON values."""
        spec = self.input_spec
        return {
            "id": self.id,
            "format": serialization.FORMAT,
            "needs": {
                "channels": [*spec.channels, *spec.weather],
                **spec.conditions,
                "cadence": spec.cadence,
                "climate": spec.climate,
            },
            "categories": self.categories,
            "labels": self.labels,
            "freshness_levels": self.freshness_levels,
            **self.metadata,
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
        model = serialization.read(Path(path), {1: format1.build})
        if not isinstance(model, Model) or not re.fullmatch(r"\d{4}-\d\d-\d\d-[0-9a-f]{4}", model.id):
            raise ValueError("it holds something else")
        _try_out(model)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelError(f"{path}: {error.strerror}. Give a file that `enosed train` wrote") from error
    except (*serialization.DAMAGE, OSError, MemoryError, ArithmeticError) as error:
        raise ModelError(f"{path} is damaged or is not a model ({error}). Copy it again, or train anew") from error
    return model


def _try_out(model: Model) -> None:
    spec = model.input_spec
    columns = spec.locate((*spec.channels, *spec.weather), dict.fromkeys(CONDITIONS))
    batch = Batch(np.ones((1, SUMMARY_ROWS, len(spec.channels))), np.ones((1, len(columns))))
    if model.predictors[-1].context is not None:
        raise ValueError("it cannot classify a stream that starts inside a smell")
    for predictor in model.predictors:
        votes, novelty = predictor.ensemble.predict(batch.take(np.flatnonzero(batch.has(predictor.context))))
        predictor.decide(model.taxonomy, votes[0], novelty[0], None)
    model.describe()
