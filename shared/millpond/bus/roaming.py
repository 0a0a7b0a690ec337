"""Leaves a server that is cut off from its cluster. It still answers pings, so the connection would stay for ever."""

import asyncio
import contextlib
import time

from millpond.bus.broker import Broker
from millpond.bus.commit import log_entry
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
        if await _in_touch(broker):
            reached = time.monotonic()
        elif broker.nc.is_connected and time.monotonic() - reached > _CUT_OFF_SECONDS:
            log.warning("broker_cut_off")
            await broker.nc.force_reconnect()
            # Soon again, in case it has come back to the same server.
            reached = time.monotonic() - _CUT_OFF_SECONDS / 2


async def _in_touch(broker: Broker) -> bool:
    """The cluster's own leader answers the first. The log has another, and can take writes while that one is away."""
    with contextlib.suppress(TryAgain):
        return bool(await broker.api("INFO", timeout=_LOOK_SECONDS))
    with contextlib.suppress(TryAgain):
        return bool(await broker.store(broker.subject("log"), log_entry([])[1], _LOOK_SECONDS))
    return False
