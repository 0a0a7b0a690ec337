"""The router's queue. It carries ids only, and is no more than a hint: the store knows what is pending."""

import contextlib
from collections.abc import Sequence
from itertools import batched

import msgspec

from millpond.bus.broker import Broker, Stream
from millpond.bus.consumer import Queue
from millpond.errors import TryAgain

QUEUE = Queue(Stream("CAPTURES", ("captures",)), "router", "captures", "router")
IDS_AT_ONCE = 64


async def enqueue(broker: Broker, source_ids: Sequence[str]) -> None:
    """Never raises `TryAgain`: a router finds by itself what the queue has missed."""
    with contextlib.suppress(TryAgain):
        for some in batched(source_ids, IDS_AT_ONCE, strict=False):
            await broker.append(QUEUE.stream, QUEUE.subject, msgspec.json.encode(some))
