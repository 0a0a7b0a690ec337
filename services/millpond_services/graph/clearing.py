"""Gets erased entities out of the broker's files: the engine's own port streams, and the bucket."""

import asyncio
from functools import partial

import msgspec

from millpond.bus.broker import Broker, StreamState
from millpond_services.api.engine import Engine
from millpond_services.graph.bucket import bucket_info, read_head
from millpond_services.graph.queues import RETRIES, filler_subject, own_stream
from millpond_services.graph.requests import CHANGED
from millpond_services.store.queue_clearing import flush_named, flush_queue
from millpond_services.store.tables.entities import LATEST

_LOOK_SECONDS = 0.05


async def clear_entities(engine: Engine) -> None:
    """Waits for `graph-ingest` to get through what is queued now, and to fill each bucket again."""
    broker, settings = engine.node.broker, engine.node.config.settings
    for subject, _ in settings.graph.ports.subjects:
        name = own_stream(broker, subject)
        filler = filler_subject(broker, subject)
        await flush_named(broker, name, filler, settings.broker.intake_bytes, partial(_state, broker, name))
    await flush_queue(broker, RETRIES.stream, f"{RETRIES.subject}.filler")
    with engine.read() as txn:
        change = int.from_bytes(LATEST.last_key(txn) or b"")
        total = txn.raw.stat(txn.handles[LATEST.name])["entries"]
    for bucket in settings.graph.ports.buckets:
        await _renew(broker, bucket, change, total)


async def _state(broker: Broker, stream: str) -> StreamState | None:
    info = await broker.find(f"STREAM.INFO.{stream}")
    return msgspec.convert(info["state"], StreamState) if info else None


async def _renew(broker: Broker, bucket: str, change: int, total: int) -> None:
    """A replaced state stays in the bucket's files, and only a purge of the whole frees them."""
    # Once the bucket is past the erasure, no copy can still write a state that it read before.
    while True:
        info = await bucket_info(broker, bucket)
        if info is None or (head := await read_head(broker, bucket, info)).rival:
            return
        if head.change >= change:
            break
        await asyncio.sleep(_LOOK_SECONDS)
    await broker.api(f"STREAM.PURGE.KV_{bucket}", timeout=30)
    while (state := await _state(broker, f"KV_{bucket}")) and state.messages < total:
        await broker.publish(broker.subject(CHANGED), b"")
        await asyncio.sleep(_LOOK_SECONDS)
