"""What a sink is."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import ClassVar

import aiohttp

from millpond.client import Client
from millpond.config.sources import Connector
from millpond.errors import MillpondError
from millpond.wire.audit import Event
from millpond.wire.common import Entry, Lane, check_lane

MIRROR_MARKER = ".millpond-mirror"
"""Marks a folder as a copy of records. Once a lane has been copied whole, it holds the format and the lane's name."""
_READ_AT_ONCE = 64


@dataclass(frozen=True)
class Reach:
    """What a sink works with."""

    client: Client
    http: aiohttp.ClientSession

    async def records(self, lane: str | None, sr_ids: list[str], at_once: int = _READ_AT_ONCE) -> AsyncIterator[Entry]:
        """Each as it is now, with its content. One that is deleted or erased is left out."""
        for start in range(0, len(sr_ids), at_once):
            some = sr_ids[start : start + at_once]
            try:
                found = (await self.client.read(*some, lane=lane)).srs
            except MillpondError as error:
                if error.code != "too_large" or at_once == 1:
                    raise
                found = [each async for each in self.records(lane, some, 1)]
            for entry in found:
                yield entry


class Sink(Connector, frozen=True, kw_only=True):
    """An entry under `sinks`. A subclass adds its settings as fields, and checks them in `__post_init__`."""

    batched: ClassVar[bool] = True
    """If false, `deliver` gets one event at a time, so that a retry repeats no other."""

    lane: Lane | None = None

    def __post_init__(self) -> None:
        check_lane(self.lane or "")

    def wants(self, event: Event) -> bool:
        return self.lane in (None, event.lane)

    async def start(self, reach: Reach) -> None:
        """Runs before the first delivery of each process. No event is missed meanwhile."""

    async def deliver(self, events: list[Event], reach: Reach) -> None:
        """Gets each event at least once. After any exception it gets the same ones again, with a growing pause."""
        raise NotImplementedError
