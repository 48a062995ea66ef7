"""A recipe says, as data, how a model is fitted. Those with a name are the default and the two papers'."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Method:
    """One voter."""

    name: str
    kind: str
    """A key of `enose_models.fitting.voters.FITTERS`."""
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    """What one stage of a cascade does differently from its recipe."""

    view: str | None = None
    steps: tuple[str, ...] | None = None
    voters: tuple[Method, ...] | None = None


@dataclass(frozen=True)
class Recipe:
    name: str
    views: tuple[str, ...]
    """Candidates, which held-out groups weigh. At least one must need no context."""
    steps: tuple[str, ...]
    """Preprocessing, by the keys of `enose_models.fitting.preprocess.STEPS`."""
    voters: tuple[Method, ...]
    structure: Literal["auto", "cascade", "flat"] = "auto"
    """Only `cascade` makes a tree of votes. `auto` is one step, as held-out groups showed no gain from more."""
    hard: bool = False
    """Whether each voter gives its whole vote to one class."""
    strict: bool = True
    """Whether to withhold close calls and unknown smells, or only split votes."""
    pick: bool = False
    """Whether the voters are candidates, of which each choice in the tree keeps the best."""
    stages: Mapping[str, Stage] = field(default_factory=dict)
    """By the stage's name. Only for the structure `cascade`."""
    channels: tuple[str, ...] = ()
    """The gas channels to use, if not all."""
    windows: int | None = None
    """How many samples of each recording are fitted on, if not the usual few."""

    def at(self, stage: str) -> "Recipe":
        own = self.stages.get(stage, Stage())
        return replace(
            self,
            views=(own.view,) if own.view else self.views,
            steps=self.steps if own.steps is None else own.steps,
            voters=own.voters or self.voters,
        )


DEFAULT = Recipe(
    name="default",
    views=(
        "level",
        "shape",
        "instant+short_trend+trend",
        "instant+log_short_trend+trend",
        "level+slow_trend",
        "level+slope+noise",
        "shape+trend_direction",
        "log_response+log_rise",
        "direction+rise_direction",
        "response+short_trend+trend",
        "log_response+trend",
        "long_trend",
    ),
    steps=(),
    voters=(Method("qda", "shrunk_qda"), Method("svc", "soft_svc"), Method("mlp", "small_mlp")),
)


READINGS = 40
"""Of each recording, for a recipe that looks at single readings."""

QDA, SVC = Method("qda", "qda"), Method("svc", "linear_svc", {"C": 0.025})
MLP58, MLP63 = (Method(f"mlp{size}", "mlp", {"hidden": (size,)}) for size in (58, 63))
VOTE = (QDA, SVC, MLP63)
PRINTED_DISTANCES = ("euclidean", "canberra", "clark", "divergence", "vicis-symmetric")
INPUTS = {"raw": (), "pca95": ("pca95",), "pca99": ("pca99",)}

CANDIDATES = (
    Method("forest", "forest"),
    Method("mlp", "mlp", {"hidden": (64, 64), "solver": "adam", "iterations": 50}),
    Method("svm", "rbf_svc"),
    Method("adaboost", "adaboost"),
    Method("logistic", "logistic"),
)
FRESHNESS_NETWORK = Method("network", "mlp", {"hidden": (16, 16), "solver": "adam", "iterations": 100})


def _as_in_papers(name: str, view: str, steps: tuple[str, ...], *voters: Method) -> Recipe:
    return Recipe(name, (view,), steps, voters, structure="flat", hard=True, strict=False, windows=READINGS)


def _first_paper() -> list[Recipe]:
    """The paper's channels are all in picoamperes. Other noses' are not, so all but the neighbours are standardised."""
    nearest = [Method(f"nn-{name}", "neighbours", {"distance": name}) for name in PRINTED_DISTANCES]
    recipes = []
    for inputs, steps in INPUTS.items():
        ending, scaled = f"-{inputs}" if steps else "", (*steps, "standardise")
        recipes += [_as_in_papers(each.name + ending, "reading", scaled, each) for each in (QDA, SVC, MLP58, MLP63)]
        recipes.append(_as_in_papers("vote" + ending, "reading", scaled, *VOTE))
        recipes += [_as_in_papers(each.name + ending, "reading", steps, each) for each in nearest]
    return recipes


def _reduced(name: str, *voters: Method) -> Recipe:
    return _as_in_papers(name, "normalised_predictors", ("pca", "lda"), *voters)


MULTI_STEP = replace(
    _reduced("multi-step", *CANDIDATES),
    structure="cascade",
    pick=True,
    stages={"freshness": Stage("predictors", ("standardise",), (FRESHNESS_NETWORK,))},
)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        DEFAULT,
        *_first_paper(),
        MULTI_STEP,
        *(_reduced(f"one-step-{method.name}", method) for method in CANDIDATES),
    )
}
