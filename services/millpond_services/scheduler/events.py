"""The rederive event, which starts a sweep."""

from typing import Literal

import msgspec
from msgspec import Struct

from millpond import times
from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.bus.consumer import Queue

Cause = Literal["start", "hour", "request", "plugin_back", "queues_lost", "model", "undelete"]

REDERIVE = Queue(streams.SCHEDULE, "sweep", "schedule.rederive", "sweep")


class RederiveEvent(Struct, frozen=True):
    cause: Cause
    at: int


async def request_sweep(broker: Broker, cause: Cause, identity: str | None = None) -> None:
    data = msgspec.json.encode(RederiveEvent(cause, times.now()))
    await broker.append(REDERIVE.stream, REDERIVE.subject, data, identity)
