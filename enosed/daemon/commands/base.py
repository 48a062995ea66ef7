"""What all commands share."""

import asyncio
from typing import Protocol

from pydantic import BaseModel, ConfigDict, Field

from enosed.bus import DaemonAPI
from enosed.daemon.sensor import Sensor
from enosed.status import BrokerStatus, NoticeKind, Reply


class Host(DaemonAPI, Protocol):
    """The daemon, as its commands see it."""

    training_lock: asyncio.Lock
    one_shot: str | None

    def sensor(self, name: str) -> Sensor: ...

    def broker_status(self) -> BrokerStatus | None: ...

    async def check_broker(self) -> list[str]: ...


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    async def run(self, daemon: Host) -> Reply:
        raise NotImplementedError


class SensorCommand(Command):
    sensor: str

    async def run(self, daemon: Host) -> Reply:
        return await self.act(daemon, daemon.sensor(self.sensor))

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        raise NotImplementedError


class Period(SensorCommand):
    """Each is a time as an owner writes it, or a Unix time."""

    start: str | float | None = Field(None, alias="from")
    end: str | float | None = Field(None, alias="to")


def done(sensor: Sensor, kind: NoticeKind, message: str) -> Reply:
    sensor.announce(kind, message)
    return Reply(message=message)
