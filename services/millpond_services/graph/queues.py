"""The streams and durable consumers from which `graph-ingest` reads."""

import zlib
from typing import Any

from msgspec import Struct

from millpond.bus.broker import Broker, Stream
from millpond.bus.consumer import Queue
from millpond_services.writes import Stamp, digest

COMPONENT = "graph-ingest"
RETRIES = Queue(Stream("ENTITY_RETRIES", ("graph.retry",)), COMPONENT, "graph.retry", COMPONENT)
"""A parked event comes back here, so that a retry neither changes its place in the order nor troubles other readers."""


class Arrival(Struct, frozen=True, array_like=True, gc=False):
    """An event as it came from a port; also the body under which it is parked."""

    stamp: Stamp
    subject: str
    data: bytes


class PortQueue(Queue, frozen=True):
    """On a stream whose full name is `stream.name`, and whose configuration is left alone."""

    @classmethod
    def of(cls, broker: Broker, stream: str, subject: str) -> PortQueue:
        durable = f"{broker.settings.prefix}-{COMPONENT}-{digest(subject, size=6).hex()}"
        return cls(Stream(stream, ()), durable, subject, COMPONENT)

    @property
    def source(self) -> int:
        """The `index` of its events' stamps; a request's is 0."""
        return zlib.crc32(self.stream.name.encode()) + 1

    async def ensure(self, broker: Broker) -> str:
        return await self.ensure_on(broker, self.stream.name, self.subject)

    async def info(self, broker: Broker) -> dict[str, Any] | None:
        return await broker.find(f"CONSUMER.INFO.{self.stream.name}.{self.durable}")

    async def backlog(self, broker: Broker) -> int:
        if info := await self.info(broker):
            return int(info["num_pending"] + info["num_ack_pending"])
        stream = await broker.find(f"STREAM.INFO.{self.stream.name}", {"subjects_filter": self.subject})
        return sum((stream["state"].get("subjects") or {}).values()) if stream else 0


async def queues_of(broker: Broker, subject: str) -> list[PortQueue]:
    """One for each stream that takes messages of this subject."""
    names = (await broker.api("STREAM.NAMES", {"subject": subject}))["streams"] or []
    return [PortQueue.of(broker, name, subject) for name in names]


def own_stream(broker: Broker, subject: str) -> str:
    return f"{broker.settings.prefix.upper()}_ENTITIES_{digest(subject, size=6).hex()}"


def filler_subject(broker: Broker, subject: str) -> str:
    """In the engine's own stream for a subject, and read by no consumer. Erasure moves it on to a new file by it."""
    return broker.subject(f"graph.filler.{digest(subject, size=6).hex()}")


async def make_stream(broker: Broker, subject: str) -> None:
    """For a subject that no stream covers. Making it twice is no error."""
    name = own_stream(broker, subject)
    config = {
        "name": name,
        "subjects": [subject, filler_subject(broker, subject)],
        "retention": "workqueue",
        "discard": "new",
        "storage": "file",
        "max_bytes": broker.settings.intake_bytes,
        "num_replicas": broker.settings.replicas,
    }
    await broker.make(f"STREAM.INFO.{name}", f"STREAM.CREATE.{name}", config)
