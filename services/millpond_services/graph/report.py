"""The graph's part of `status`."""

from itertools import islice

import msgspec
from msgspec import Struct

from millpond.bus.broker import Broker
from millpond.errors import TryAgain
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.graph.bucket import bucket_info, read_head
from millpond_services.graph.queues import RETRIES, queues_of
from millpond_services.store.tables import counters, entities

CONDITION = "graph.condition"
_COUNTED = 1000
"""Of the states that a bucket lacks, and of the records that are due."""


class Condition(Struct, frozen=True):
    """What a copy of `graph-ingest` says of itself, once it reads its ports."""

    troubles: dict[str, str | None]
    in_hand: int = 0


async def ask_condition(broker: Broker) -> Condition:
    """Raises `TryAgain` if no copy answers."""
    return msgspec.msgpack.decode(await broker.request(broker.subject(CONDITION), b"", 2), type=Condition)


async def graph_report(engine: Engine) -> Report:
    broker, settings = engine.node.broker, engine.node.config.settings.graph
    try:
        condition = await ask_condition(broker)
    except TryAgain:
        condition = Condition(dict.fromkeys(("subscription", "bucket", "error_rate"), "graph-ingest does not answer"))
    # Upstream first, as in `status` itself.
    ports, pending = [], condition.in_hand + await RETRIES.backlog(broker)
    for subject, port in settings.ports.subjects:
        backlogs = {queue.stream.name: await queue.backlog(broker) for queue in await queues_of(broker, subject)}
        ports.append({"name": port.name, "subject": subject, "streams": [*backlogs], "pending": sum(backlogs.values())})
        pending += sum(backlogs.values())
    heads = [await read_head(broker, name, await bucket_info(broker, name)) for name in settings.ports.buckets]
    await engine.freshness.catch_up()
    with engine.read() as txn:
        behind = [entities.LATEST.scan(txn, start=(head.change + 1).to_bytes(8)) for head in heads]
        pending += sum(1 for rows in (*behind, entities.TEXTS_DUE.scan(txn)) for _ in islice(rows, _COUNTED))
        details = {
            "entities": entities.live_count(txn, "plain", "member"),
            "containers": entities.live_count(txn, "container"),
            "triples": counters.count(txn, "triples"),
            "pending": pending,
            "ports": ports,
            "healthy": not any(condition.troubles.values()),
            "health": {name: trouble or "ok" for name, trouble in condition.troubles.items()},
        }
    return Report(pending, details=details)
