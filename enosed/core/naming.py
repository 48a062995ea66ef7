"""One model at work on one stream: windows in, verdicts out."""

from enose_drivers.reading import Layout
from enose_models.decision import Opinion, Pool, judge
from enose_models.features import RESPONSE, Batch, summarise
from enose_models.input_spec import CONDITIONS
from enose_models.model import Model
from enose_models.taxonomy import AIR, LABEL, STAGES, spell
from enosed.core.events import LabelPath, Verdict
from enosed.core.levels import apart
from enosed.core.phases import NEAR
from enosed.core.sniffer import Sniffer


def check_model(model: Model, layout: Layout) -> list[int]:
    """Where the model's columns stand in a layout. Raises `ModelError`, with the reason, if it does not suit."""
    return model.needs.locate(layout.columns, {key: getattr(layout, key) for key in CONDITIONS})


class Namer:
    def __init__(self, source: str, model: Model, layout: Layout) -> None:
        self.source, self.model = source, model
        self._columns = check_model(model, layout)
        self._channels = [layout.gas.index(layout.columns[i]) for i in self._columns[: len(model.needs.channels)]]
        self._weather = {name: layout.columns.index(name) for name in model.needs.climate if name in layout.columns}
        self._unverified = frozenset(model.facts["unverified"])
        self._stretch = -1
        self._pool: Pool | None = None
        self._opinion: Opinion | None = None

    def name(self, sniffer: Sniffer, time: float) -> Verdict:
        """Classify the sniffer's present window, together with the earlier ones of its stretch."""
        window = sniffer.window()
        onset = window.onset is not None
        batch = Batch(summarise(window).take(self._channels, axis=1)[None], window.reading.take(self._columns)[None])
        fault = self._fault(sniffer)
        if sniffer.stretch != self._stretch:
            self._stretch, self._pool, self._opinion = sniffer.stretch, None, None
        shares, strangeness = self.model.brain.weigh(batch, onset)
        if self._pool is None or fault:
            self._pool = Pool(shares[0], strangeness[0], sniffer.age)
        else:
            self._pool.add(shares[0], strangeness[0], sniffer.age)
        caution = self.model.cautions[onset]
        opinion = judge(self.model.taxonomy, caution, self._pool, self._opinion)
        if fault:
            self._pool = None
        elif onset and opinion.unknown and (reverse := self._as_purge(batch)):
            opinion, self._pool = reverse, None
        if caution.strict and not fault:
            weather = {name: float(sniffer.values[column]) for name, column in self._weather.items()}
            fault = self.model.needs.outside(sniffer.leveller.cadence.seconds, weather)
        if fault:
            opinion = opinion._replace(answered=0, ambiguous=False, unknown=True, confidence=0.0, reason=fault)
        self._opinion = opinion
        return self._verdict(opinion, time, bool(sniffer.detector and sniffer.detector.settled))

    def _as_purge(self, batch: Batch) -> Opinion | None:
        """A large, unknown response that ends at the levels of clean air was a smell leaving, not arriving."""
        if AIR not in self.model.labels or apart(batch.summaries[0, RESPONSE]) < NEAR:
            return None
        shares, strangeness = self.model.brain.weigh(batch, False)
        opinion = judge(self.model.taxonomy, self.model.cautions[False], Pool(shares[0], strangeness[0], 0), None)
        return opinion if opinion.answered > LABEL and self.model.taxonomy.smells[opinion.leaf][LABEL] == AIR else None

    def _fault(self, sniffer: Sniffer) -> str | None:
        if dead := sniffer.leveller.missing.intersection(self._channels):
            return f"no usable values from {', '.join(sniffer.layout.gas[channel] for channel in sorted(dead))}"
        return None

    def _verdict(self, opinion: Opinion, time: float, settled: bool) -> Verdict:
        smells, tally = self.model.taxonomy.smells, opinion.tally
        smell, stage = smells[opinion.leaf], opinion.stage
        rival = smells[tally.runner_up[stage]][max(stage, LABEL)]
        return Verdict(
            source=self.source,
            time=time,
            answer=LabelPath(*(smell[each] if each < opinion.answered else None for each in STAGES)),
            ambiguous=opinion.ambiguous,
            unknown=opinion.unknown,
            confidence=round(opinion.confidence, 3),
            guess=LabelPath(*smell),
            votes={
                voter: smells[leaf][stage] or smells[leaf][1]
                for voter, leaf in zip(self.model.brain.voters, tally.choices[stage], strict=True)
            },
            model=self.model.id,
            runner_up=None if tally.runner_up[stage] == opinion.leaf or rival == smell[LABEL] else rival,
            settled=settled,
            verified=spell(smell) not in self._unverified,
            reason=opinion.reason,
        )
