"""Each sensor: its device, its model and its recordings."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing

from enose_drivers.clock import Clock
from enose_drivers.errors import BadFile
from enose_drivers.reading import Layout
from enosed.config import Config, build_driver
from enosed.core.classifier import check_model
from enosed.daemon.state import SensorFolder, StateFolder
from enosed.daemon.supervisor import supervised
from enosed.datasets.editing import listed
from enosed.datasets.quality import describe_all
from enosed.doctor.finding import Finding
from enosed.errors import EXPECTED
from enosed.registry import Registry
from enosed.status import SensorStatus, StatusReply

LONGEST_WAIT = 30.0
"""Seconds for a first reading. A slow sensor that has opened without complaint is not waited for."""


async def check_sensors(config: Config, status: StatusReply | None) -> list[Finding]:
    if not config.sensors:
        return [Finding("problem", "sensors", "There are none. Add a table such as [sensors.fridge].")]
    held = status.sensors if status else {}
    each = await asyncio.gather(*(_check(config, name, held.get(name)) for name in config.sensors))
    return [finding for findings in each for finding in findings]


async def _check(config: Config, name: str, status: SensorStatus | None) -> list[Finding]:
    layout, findings = _ask_daemon(name, status) if status else await _try_device(config, name)
    folder = StateFolder(config.state_dir).sensor(name)
    try:
        folder.load_state()
    except (BadFile, OSError) as error:
        findings.append(Finding("problem", name, f"Its stored baseline cannot be read. {error}"))
    return [*findings, _check_model(name, folder, layout, status), *_check_dataset(name, folder)]


def _ask_daemon(name: str, status: SensorStatus) -> tuple[Layout | None, list[Finding]]:
    if status.problem:
        return None, [Finding("problem", name, status.problem)]
    state = Finding("ok" if status.online else "note", name, f"The daemon holds it: {status.state}.")
    return None, [state, *_remarks(name, status.warnings, status.notes)]


async def _try_device(config: Config, name: str) -> tuple[Layout | None, list[Finding]]:
    expected = None
    try:
        settings, folder = config.sensor(name), StateFolder(config.state_dir).sensor(name)
        expected = settings.layout()
        driver = build_driver(settings, folder.driver_context(settings.driver), config.mqtt)
        async with aclosing(supervised(name, driver, Clock())) as readings, asyncio.timeout(LONGEST_WAIT):
            if isinstance(reading := await anext(readings, None), BaseException):
                raise reading
    except TimeoutError:
        text = (
            f"It opened, but gave no reading in {LONGEST_WAIT:.0f} s. Unless it is that slow, try `enosed read --dump`."
        )
        return expected, [Finding("note" if expected or settings.driver == "mqtt" else "problem", name, text)]
    except EXPECTED as error:
        return expected, [Finding("problem", name, str(error))]
    if reading is None:
        return expected, [Finding("problem", name, "Its source holds no reading. Check its settings.")]
    layout = reading.layout
    facts = filter(None, (layout.kind, layout.heater_profile, f"{len(layout.gas)} gas channels"))
    notes = _remarks(name, driver.warnings, driver.notes)
    return layout, [Finding("ok", name, f"It gives readings: {', '.join(facts)}."), *notes]


def _remarks(name: str, warnings: dict[str, str], notes: dict[str, str]) -> Iterator[Finding]:
    yield from (Finding("ok" if kind == "columns" else "note", f"{name} {kind}", note) for kind, note in notes.items())
    yield from (Finding("note", name, warning) for warning in warnings.values())


def _check_model(name: str, folder: SensorFolder, layout: Layout | None, status: SensorStatus | None) -> Finding:
    subject = f"{name} model"
    if status and status.model_problem:
        return Finding("problem", subject, status.model_problem)
    try:
        model = Registry(folder.models).load_active()
        if model and layout:
            check_model(model, layout)
    except EXPECTED as error:
        return Finding("problem", subject, str(error))
    if model is None:
        return Finding("note", subject, "There is none, so it reports only phases. Teach it with `enosed record`.")
    return Finding("ok", subject, f"{model.id}: {model.summary()}")


def _check_dataset(name: str, folder: SensorFolder) -> Iterator[Finding]:
    subject = f"{name} dataset"
    try:
        folder.entries()
        found = list(describe_all(listed(folder.dataset)))
    except EXPECTED as error:
        yield Finding("problem", subject, str(error))
        return
    groups, usable = defaultdict(set), [each for each in found if each.usable]
    for each in usable:
        groups[each.label].add(each.group)
    if found:
        yield Finding("ok", subject, f"Usable recordings: {len(usable)}. Labels: {len(groups)}.")
    for label, problem in {each.label: each.problem for each in found if each.label not in groups}.items():
        yield Finding("note", f"{name} {label}", f"No recording of it is usable: {problem}.")
    if once := [label for label, seen in groups.items() if len(seen) == 1]:
        yield Finding(
            "note", subject, f"Record these on another day too, so that they can be checked: {', '.join(once)}."
        )
