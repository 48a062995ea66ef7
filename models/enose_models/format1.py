"""Opens models of format 1, by building today's parts from the fields that were stored."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from enose_models.decision import Calibration, Predictor
from enose_models.ensemble import Ensemble, Node, NoveltyDetector, ViewEnsemble
from enose_models.features import context_of
from enose_models.input_spec import InputSpec
from enose_models.serialization import Serializable

_TAGS = {
    "Affine": "affine",
    "Gaussians": "qda",
    "LinearDuels": "linear_svc",
    "Landmarks": "nystroem",
    "LandmarkDuels": "nystroem_svc",
    "KernelDuels": "rbf_svc",
    "Network": "mlp",
    "Neighbours": "neighbours",
    "Trees": "trees",
    "Taxonomy": "taxonomy",
}
_FIELDS = {"ballots": "leaf_values", "ballot_of": "value_of"}
_AT_CHANCE = 0.4
"""A stage that was no better than chance was always withheld. This ceiling on its confidence does the same."""
_REBUILT = ("Panel", "Node", "Yardstick", "Brain", "Caution", "Calibration", "Needs")


def build(tag: str, fields: dict[str, Any]) -> Any:
    """Parts that have changed shape stay as their fields, until the model that holds them is reached."""
    if tag in _REBUILT:
        return fields
    if tag != "Model":
        return Serializable.kinds[_TAGS[tag]](**{_FIELDS.get(key, key): value for key, value in fields.items()})
    needs, brain, (without_onset, with_onset) = fields["needs"], fields["brain"], fields["cautions"]
    currents = all(name.upper().startswith("IMS_") for name in needs["channels"])
    model: Callable[..., Any] = Serializable.kinds["model"]
    return model(
        id=fields["id"],
        input_spec=InputSpec(**needs, scale=np.full(len(needs["channels"]), 10.0 if currents else 1.0)),
        taxonomy=fields["taxonomy"],
        freshness_levels=fields["freshness_levels"],
        predictors=(_predictor(brain, with_onset, "onset"), _predictor(brain, without_onset, None)),
        metadata=fields["facts"],
    )


def _predictor(brain: dict[str, Any], caution: dict[str, Any], context: str | None) -> Predictor:
    def usable(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [part for part in parts if context_of(part["view"]) in (None, context)]

    def tree(node: dict[str, Any] | int) -> Node | int:
        if isinstance(node, int):
            return node
        views = [ViewEnsemble(**panel) for panel in usable(node["panels"])]
        total = sum(view.weight for view in views)
        weighted = tuple(replace(view, weight=view.weight / total) for view in views)
        return Node(tuple(map(tree, node["branches"])), weighted, node["hard"])

    sticks = usable(brain["yardsticks"])
    detectors = tuple(NoveltyDetector(each["view"], 1 / len(sticks), each["gaussians"]) for each in sticks)
    ceilings = (np.full(brain["leaves"], _AT_CHANCE if useless else 1.0) for useless in caution["useless"])
    stages = zip(caution["calibrations"], ceilings, strict=True)
    return Predictor(
        context,
        Ensemble(brain["voters"], brain["leaves"], tree(brain["root"]), detectors),
        tuple(Calibration(each["odds"], each["offsets"], each["strange"], ceiling) for each, ceiling in stages),
        caution["limits"],
        caution["trusted"] if caution["strict"] else None,
    )
