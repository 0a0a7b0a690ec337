"""The figures of the whole engine, read when they are scraped."""

from datetime import datetime

import msgspec
from msgspec.structs import asdict

from millpond import metrics, times
from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.errors import TryAgain
from millpond.wire.system import EngineStatus


async def measure_engine(broker: Broker) -> None:
    """The queues come first: their ages matter most when no store answers."""
    for stream in (streams.intake(broker.settings), streams.VALIDATED, streams.PIPELINE, streams.SWEEP):
        state = await broker.state(stream)
        age = times.now() - times.micros(datetime.fromisoformat(state.first_ts)) if state.messages else 0
        metrics.OLDEST_PENDING.labels(stream.name.lower()).set(max(0, age / times.SECOND))
    metrics.PARKED.labels("parked").set((await broker.state(streams.parked(broker.settings))).messages)
    reply = await broker.request(broker.subject("api.e_system"), b'{"action": "status"}', 5)
    try:
        status = msgspec.json.decode(reply, type=EngineStatus)
    except msgspec.ValidationError:
        raise TryAgain("the store refused to give its status") from None
    for name, count in [
        ("stored", status.records),
        *((n, getattr(status, n)) for n in ("pending", "waiting", "failed")),
    ]:
        metrics.RECORDS.labels(name).set(count)
    for component, counts in status.components.items():
        for name, count in asdict(counts).items():
            metrics.COMPONENT_RECORDS.labels(component, name).set(count)
    for name, plugin in status.plugins.items():
        if plugin.state != "unused":
            metrics.PLUGIN_UP.labels(name).set(plugin.state == "up")
