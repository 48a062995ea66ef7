"""An evaluation as one HTML page, which needs no other file and holds no script."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from enose_models.card import counted
from enosed.core.events import Phase
from enosed.study import summary
from enosed.study.evaluation import Evaluation
from enosed.study.report import figures, traces
from enosed.training.intervals import interval, percent


def render(evaluation: Evaluation, name: str) -> bytes:
    templates = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, trim_blocks=True, undefined=StrictUndefined
    )
    templates.filters.update(percent=percent, interval=interval, counted=counted)
    data = evaluation.data
    page = templates.get_template("report.html").render(
        name=name,
        found=evaluation.figures,
        summary=summary,
        phases=list(Phase),
        reliability=figures.reliability,
        scatters=figures.scatters(data),
        traces=[*map(partial(traces.sparkline, data), traces.worst_first(evaluation.outcomes))],
        strangers=[*map(partial(traces.sparkline, data, stranger=True), traces.worst_strangers(evaluation.strangers))],
    )
    return page.encode(errors="replace")
