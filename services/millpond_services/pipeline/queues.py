"""Each component's subjects and durable consumers."""

from collections.abc import Sequence

import msgspec

from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.bus.consumer import Queue
from millpond_services.pipeline.events import RecordEvent, Track, WriteEvent

EVENTS_PER_PACK = 256
EVENTS_PER_SMALL_PACK = 32
"""For a plugin that runs elsewhere. It may be slow, and its copies can share work no finer than by the pack."""
BYTES_PER_PACK = 256 * 1024


def published_queue(broker: Broker) -> Queue:
    """What users publish to `millpond.ingest`."""
    return Queue(streams.intake(broker.settings), "validate", "ingest", "validate")


def queue_of(broker: Broker, component: str, track: Track) -> Queue:
    durable = component if track == "main" else f"{component}-{track}"
    if component == "validate":
        return Queue(streams.intake(broker.settings), f"validate-{track}", f"intake.{track}", component)
    if component == "persist":
        return Queue(streams.VALIDATED, durable, f"validated.{track}", component)
    if track == "sweep":
        return Queue(streams.SWEEP, durable, f"sweep.{component}", component)
    return Queue(streams.PIPELINE, durable, f"pipeline.{component}.{track}", component)


async def send(
    broker: Broker,
    component: str,
    track: Track,
    events: Sequence[WriteEvent | RecordEvent],
    most: int = EVENTS_PER_PACK,
) -> None:
    """Packs the events into as few messages as the caps allow, and returns once the component's queue holds them."""
    queue = queue_of(broker, component, track)
    pack: list[msgspec.Raw] = []
    size = 0
    for index, event in enumerate(events, 1):
        pack.append(msgspec.Raw(msgspec.msgpack.encode(event)))
        size += len(pack[-1])
        if index == len(events) or len(pack) == most or size >= BYTES_PER_PACK:
            await broker.append(queue.stream, queue.subject, msgspec.msgpack.encode(pack), once=False)
            pack, size = [], 0
