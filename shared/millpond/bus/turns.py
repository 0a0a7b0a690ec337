"""One process at a time makes a stream or a consumer on a cluster.

A cluster accepts several such requests at once, and each would give the stream another epoch.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from millpond.errors import TryAgain

_LISTEN_SECONDS = 0.1


@contextlib.asynccontextmanager
async def sole_maker(nc: Client, subject: str) -> AsyncIterator[None]:
    """Raises `TryAgain` if another process is at it. The lowest bid wins, and the winner then bids lowest of all."""
    bid = secrets.token_bytes(8)
    heard: set[bytes] = set()

    async def hear(message: Msg) -> None:
        if message.data not in heard:
            heard.add(message.data)
            if message.data > bid:
                await nc.publish(subject, bid)

    subscription = await nc.subscribe(subject, cb=hear)
    try:
        await nc.publish(subject, bid)
        await asyncio.sleep(_LISTEN_SECONDS)
        if min(heard, default=None) != bid:
            raise TryAgain("another process is making a stream or consumer that this one needs")
        bid = b""
        yield
    finally:
        with contextlib.suppress(nats.errors.Error):
            await subscription.unsubscribe()
