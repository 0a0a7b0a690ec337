"""The `graph-ingest` service: reads the ports, and keeps the bucket and the entities' records up to date."""

import asyncio
from collections.abc import Callable
from functools import partial

import msgspec
from nats.aio.msg import Msg

from millpond.bus.consumer import Consumer
from millpond.bus.pull import Delivery
from millpond.retry import persist
from millpond_services.graph.bucket import Bucket
from millpond_services.graph.ingest import Ingest
from millpond_services.graph.ports import BATCH_BYTES, Binding
from millpond_services.graph.queues import RETRIES, Arrival
from millpond_services.graph.report import CONDITION, Condition
from millpond_services.graph.requests import CHANGED
from millpond_services.graph.signal import Signal
from millpond_services.graph.texts import keep_texts
from millpond_services.node import Node
from millpond_services.store.tables.entity_writes import Arrange, Unarranged


async def serve(node: Node) -> None:
    broker, ports = node.broker, node.config.settings.graph.ports
    buckets, texts_due = [Bucket(node, name) for name in ports.buckets], Signal()

    def changed() -> None:
        for signal in (texts_due, *(bucket.changed for bucket in buckets)):
            signal.give()

    ingest = Ingest(node, changed)
    bindings = [Binding(node, ingest, subject, port) for subject, port in ports.subjects]
    checks = _checks(node, bindings, buckets, ingest)
    node.checks.update({f"graph_{name}": check for name, check in checks.items()})

    async def hear_change(_message: Msg) -> None:
        changed()

    async def tell_condition(message: Msg) -> None:
        condition = Condition({name: check() for name, check in checks.items()}, sum(len(b.early) for b in bindings))
        await message.respond(msgspec.msgpack.encode(condition))

    await broker.nc.subscribe(broker.subject(CHANGED), cb=hear_change)
    async with asyncio.TaskGroup() as group:
        for job in (*(each.run() for each in bindings), *(each.follow() for each in buckets)):
            group.create_task(job)
        group.create_task(keep_texts(node, texts_due))
        group.create_task(Consumer(broker, RETRIES, partial(_retry, ingest), BATCH_BYTES).run())
        group.create_task(persist(partial(_arrange, node), "hierarchy_waiting"))
        for binding in bindings:
            await binding.listening.wait()
        await broker.nc.subscribe(broker.subject(CONDITION), cb=tell_condition)


def _checks(
    node: Node, bindings: list[Binding], buckets: list[Bucket], ingest: Ingest
) -> dict[str, Callable[[], str | None]]:
    def first(troubles: dict[str, str | None]) -> str | None:
        if not node.broker.nc.is_connected:
            return "the broker is unreachable"
        return next((f"{name}: {trouble}" for name, trouble in troubles.items() if trouble), None)

    return {
        "subscription": lambda: first({each.subject: each.trouble for each in bindings}),
        "bucket": lambda: first({each.name: each.trouble for each in buckets}),
        "error_rate": ingest.errors.trouble,
    }


async def _retry(ingest: Ingest, batch: list[Delivery]) -> None:
    for delivery in batch:
        arrival = msgspec.msgpack.decode(delivery.data, type=Arrival)
        await ingest.take(ingest.port_of(arrival.subject), [arrival], delivery.time)


async def _arrange(node: Node) -> None:
    """Entities that were written before `enable_hierarchy` was switched follow it too."""
    hierarchy = node.config.settings.graph.enable_hierarchy
    if await node.stores.ask(Unarranged(hierarchy), int):
        start = ""
        while start := await node.stores.commit_one(Arrange(hierarchy, start), str):
            pass
