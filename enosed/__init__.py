"""An electronic nose that names a smell, or says that it does not know. docs/python.md describes these names.

Each is imported when it is first used, so that `import enosed` is quick and the daemon stays small.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from enose_drivers.errors import BadFile as BadFile
    from enose_drivers.files import read_recording as read_recording
    from enose_drivers.reading import Layout as Layout
    from enose_drivers.reading import Reading as Reading
    from enose_models.errors import ModelError as ModelError
    from enosed.api.arrays import features as features
    from enosed.api.models import Model as Model
    from enosed.api.models import load_model as load_model
    from enosed.api.running import Pipeline as Pipeline
    from enosed.api.running import replay as replay
    from enosed.api.studies import compare as compare
    from enosed.api.studies import evaluate as evaluate
    from enosed.api.training import train as train
    from enosed.datasets import load_dataset as load_dataset
    from enosed.errors import BadInput as BadInput

_HOMES = {
    "BadFile": "enose_drivers.errors",
    "BadInput": "enosed.errors",
    "Layout": "enose_drivers.reading",
    "Model": "enosed.api.models",
    "ModelError": "enose_models.errors",
    "Pipeline": "enosed.api.running",
    "Reading": "enose_drivers.reading",
    "compare": "enosed.api.studies",
    "evaluate": "enosed.api.studies",
    "features": "enosed.api.arrays",
    "load_dataset": "enosed.datasets",
    "load_model": "enosed.api.models",
    "read_recording": "enose_drivers.files",
    "replay": "enosed.api.running",
    "train": "enosed.api.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
