"""Running readings through the nose."""

import warnings
from collections.abc import Iterator, Mapping

from enose_drivers.errors import BadFile
from enose_drivers.files import Options, read_file
from enose_drivers.reading import Layout, Recording
from enose_models.model import Model
from enosed.api.models import AnyPath, as_model, as_path
from enosed.core import pipeline
from enosed.core.events import Event
from enosed.errors import BadInput


class Pipeline(pipeline.Pipeline):
    """The daemon's own core, for readings from a source of yours. `step` takes one and gives its events."""

    def __init__(
        self,
        source: str,
        layout: Layout,
        model: Model | AnyPath | None = None,
        baseline: Mapping[str, float] | None = None,
        min_confidence: float | None = None,
    ) -> None:
        if not isinstance(layout, Layout):
            raise TypeError(f"layout must be a Layout, such as Layout(('mq2', 'mq3')), not {type(layout).__name__}.")
        if min_confidence is not None and not 0 < min_confidence < 1:
            raise BadInput(f"min_confidence must lie between 0 and 1, not {min_confidence!r}.")
        super().__init__(source, layout, as_model(model), baseline, min_confidence)

    def swap(self, model: Model | AnyPath | None) -> None:
        super().swap(as_model(model))

    def __repr__(self) -> str:
        return f"<Pipeline {self.source!r}: {self.phase or 'no phase yet'}>"


def replay(
    recording: Recording | AnyPath,
    model: Model | AnyPath | None = None,
    *,
    min_confidence: float | None = None,
    sensor: str | None = None,
    source: str | None = None,
) -> Iterator[Event]:
    """The events that the daemon would have published. Without a model there are phases, but no verdicts.

    `sensor` picks one of a file's several. `source` names the events, by default after the file.
    """
    model = as_model(model)
    if not isinstance(recording, Recording):
        options = Options(needed=model.input_spec.channels if model else ())
        contents = read_file(as_path(recording, "recording", "what read_recording returns"), options)
        for loss in contents.warnings:
            warnings.warn(f"{recording}: {loss}", stacklevel=2)
        first, *others = streams = contents.select(sensor)
        if others:
            raise BadFile(f"{recording} holds several sensors. Give sensor= one of {[each.name for each in streams]}.")
        source, recording = source or str(recording), first.recording
    return Pipeline(source or "", recording.layout, model, recording.baseline, min_confidence).run(recording)
