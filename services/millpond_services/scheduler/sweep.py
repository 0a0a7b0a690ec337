"""The `sweep` service: sends each record that lacks something to the first component that it lacks."""

import asyncio
from collections import defaultdict
from itertools import batched

import msgspec

from millpond import times
from millpond.bus.consumer import Consumer
from millpond.bus.pull import Delivery
from millpond.logs import log
from millpond_services.node import Node
from millpond_services.pipeline import queues
from millpond_services.pipeline.events import RecordEvent, Track
from millpond_services.scheduler.events import REDERIVE, RederiveEvent
from millpond_services.scheduler.model_change import change_model
from millpond_services.store.tables.work import FindLacking, Lacking, Reopen

_PACKS_IN_QUEUE = 8
_STALLED_AFTER = 3600 * times.SECOND


async def serve(node: Node) -> None:
    async def handle(batch: list[Delivery]) -> None:
        await _sweep(node, [msgspec.json.decode(each.data, type=RederiveEvent) for each in batch])

    await asyncio.gather(Consumer(node.broker, REDERIVE, handle, batch_bytes=64 * 1024).run(), change_model(node))


async def _sweep(node: Node, events: list[RederiveEvent]) -> None:
    # A pending record is normally in some queue, and sending it again would double the work.
    stalled = max(event.at for event in events)
    if all(event.cause != "queues_lost" for event in events) and await _backlog(node, "express", "main", "sweep"):
        stalled -= _STALLED_AFTER
    start: bytes | None = b""
    reopened = 0
    while start is not None:
        page = await node.stores.ask(FindLacking(node.config.plan, stalled, start), Lacking)
        while page.sr_ids and await _backlog(node, "sweep") >= _PACKS_IN_QUEUE:
            await asyncio.sleep(0.1)
        reopened += await reopen(node, page.sr_ids)
        start = page.resume
    if reopened:
        log.info("sweep_finished", causes=sorted({event.cause for event in events}), records=reopened)


async def _backlog(node: Node, *tracks: Track) -> int:
    broker = node.broker
    each = [queues.queue_of(broker, component, track) for component in node.config.plan for track in tracks]
    return sum(await asyncio.gather(*(queue.backlog(broker) for queue in each)))


async def reopen(node: Node, sr_ids: list[str], *, afresh: bool = False) -> int:
    """Marks what these records lack as pending, queues them for it, and returns how many lacked anything."""
    count = 0
    for some in batched(sr_ids, queues.EVENTS_PER_PACK, strict=False):
        results = await node.stores.commit([Reopen(sr_id, node.config.plan, afresh) for sr_id in some], str)
        by_component = defaultdict(list)
        for sr_id, result in zip(some, results, strict=True):
            if result.value:
                by_component[result.value].append(RecordEvent(sr_id))
        for component, events in by_component.items():
            await queues.send(node.broker, component, "sweep", events)
            count += len(events)
    return count
