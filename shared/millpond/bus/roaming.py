"""Leaves a server that is cut off from its cluster. It still answers pings, so the connection would stay for ever."""

import asyncio
import contextlib
import math
import time

from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.errors import TryAgain
from millpond.logs import log

_LOOK_SECONDS = 1
_CUT_OFF_SECONDS = 9
"""The longest that JetStream waits before an election, during which no server answers."""


async def roam(broker: Broker) -> None:
    if broker.settings.replicas == 1:
        return
    reached = time.monotonic()
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        reached = max(reached, time.monotonic() - await _silence(broker))
        if broker.nc.is_connected and time.monotonic() - reached > _CUT_OFF_SECONDS:
            log.warning("broker_cut_off")
            await broker.nc.force_reconnect()
            # Soon again, in case another name has led back to the same server.
            reached = time.monotonic() - _CUT_OFF_SECONDS / 2


async def _silence(broker: Broker) -> float:
    """Seconds since the log's leader heard from a majority. One that is cut off answers as the leader for a while."""
    with contextlib.suppress(TryAgain):
        info = await broker.find(f"STREAM.INFO.{broker.stream_name(streams.LOG)}", timeout=_LOOK_SECONDS)
        if info is None:
            return 0
        if (group := info.get("cluster", {})).get("leader"):
            heard = sorted([0, *(each["active"] / 1e9 or math.inf for each in group.get("replicas", ()))])
            return float(heard[len(heard) // 2])
    return math.inf
