"""Runs a component: unpacks its queues' messages, calls its handler, and packs what it returns for the next one."""

import asyncio
import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from millpond.bus.consumer import Consumer, Queue
from millpond.bus.parking import park
from millpond.bus.pull import Delivery
from millpond.config.profiles import STORING
from millpond.errors import SetupError, TryAgain
from millpond_services.node import Node
from millpond_services.pipeline import queues
from millpond_services.pipeline.events import Answer, Context, RecordEvent, Submission, Track, WriteEvent
from millpond_services.pipeline.unpacking import unpack_intake

type Handler = Callable[[list[Any], Context], Awaitable[Sequence[WriteEvent | RecordEvent]]]
"""Takes a batch and returns the events for the next component. It may get the same batch again, and raises `TryAgain`
to wait for something that is down."""
type Trace = Callable[[str, Iterable[str], int], None]

_EXPRESS_REST_SECONDS = 0.04
_BULK_REST_SECONDS = 0.3
_STORING_BATCH_BYTES = 32 * 1024
"""Queries and single writes wait for the batch that the store is at."""
_CARRY_WRITES = ("validate", "persist")
_RECORD_BATCH_BYTES = queues.EVENTS_PER_PACK * 40
_read_writes = msgspec.msgpack.Decoder(list[WriteEvent]).decode
_read_records = msgspec.msgpack.Decoder(list[RecordEvent]).decode


@dataclass
class Stage:
    """One component on one track. It is the `Context` that the handler sees."""

    node: Node
    component: str
    track: Track
    handler: Handler
    trace: Trace | None

    async def consume(self, queue: Queue) -> None:
        profile = self.node.config.profile
        # A second batch in hand is prepared while the first is committed.
        prepares = self.component == "persist" or profile.plugin_of(self.component)
        workers = 2 if prepares and self.track == "main" else 1
        batch_bytes = _STORING_BATCH_BYTES if self.component in STORING else _RECORD_BATCH_BYTES
        rest = self._let_storing_pass if profile.ingest.index(self.component) == len(STORING) else None
        await Consumer(self.node.broker, queue, self._handle, batch_bytes, workers, rest).run()

    async def _let_storing_pass(self) -> None:
        """Holds back the steps after the reply, which would otherwise take half of the store's time from new writes."""
        broker = self.node.broker
        with contextlib.suppress(TryAgain):
            # Single writes are cheaper in packs, too.
            if self.track == "express":
                await asyncio.sleep(_EXPRESS_REST_SECONDS)
            elif await queues.queue_of(broker, "persist", "main").backlog(broker):
                await asyncio.sleep(_BULK_REST_SECONDS)

    async def _handle(self, batch: list[Delivery]) -> None:
        started = time.time_ns()
        events: list[Any]
        if self.component == "validate":
            events = await unpack_intake(self.node, batch)
        else:
            read = _read_writes if self.component == "persist" else _read_records
            events = [event for delivery in batch for event in read(delivery.data)]
        onward = await self.handler(events, self)
        if self.trace:
            self.trace(self.component, filter(None, (event.sr_id for event in events)), started)
        for following in self._following():
            plugin = self.node.config.profile.plugin_of(following)
            elsewhere = plugin and plugin not in self.node.config.local_plugins
            most = queues.EVENTS_PER_SMALL_PACK if elsewhere else queues.EVENTS_PER_PACK
            await queues.send(self.node.broker, following, self.track, onward, most)

    def _following(self) -> list[str]:
        order = self.node.config.profile.ingest
        return order[order.index(self.component) + 1 :][:1]

    async def answer(self, answers: list[Answer]) -> None:
        by_caller = defaultdict(list)
        for answer in answers:
            by_caller[answer.reply].append(answer)
        for reply, theirs in by_caller.items():
            await self.node.broker.publish(reply, msgspec.msgpack.encode(theirs))

    async def park(self, event: WriteEvent, reason: str) -> None:
        broker, stamp = self.node.broker, event.stamp
        body = msgspec.msgpack.encode(Submission([event.write]))
        identity = f"{self.component}-{stamp.time}-{stamp.seq}-{stamp.index}"
        await park(broker, self.component, reason, broker.subject("intake.main"), body, identity)


def _tracing() -> Trace | None:
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        return None
    try:
        from millpond_services.monitor.traces import trace_batch
    except ImportError:
        raise SetupError("an OTLP endpoint is set, and traces need Millpond's `tracing` extra; install it") from None
    return trace_batch


async def run_component(node: Node, component: str, handler: Handler, part: str) -> None:
    """`part` is `express` for that track alone, `bulk` for the others, or empty for all."""
    every: list[Track] = ["express", "main"] if component in _CARRY_WRITES else ["express", "main", "sweep"]
    tracks = {"": every, "express": every[:1], "bulk": every[1:]}[part]
    async with asyncio.TaskGroup() as group:
        for track in tracks:
            stage = Stage(node, component, track, handler, _tracing())
            group.create_task(stage.consume(queues.queue_of(node.broker, component, track)))
            if component == "validate" and track == "main":
                group.create_task(stage.consume(queues.published_queue(node.broker)))
