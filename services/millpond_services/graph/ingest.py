"""Merges batches of events into the store, and parks the bad ones."""

import time
from collections.abc import Callable, Sequence

import msgspec

from millpond.bus.parking import park
from millpond.config.graph import InputPort, overlap
from millpond.errors import MillpondError
from millpond.logs import log
from millpond_services.graph import health
from millpond_services.graph.facts import read_event
from millpond_services.graph.queues import COMPONENT, RETRIES, Arrival
from millpond_services.node import Node
from millpond_services.store.tables.entity_writes import Arrive

_PARKED_BYTES = 4 * 1024 * 1024


class Ingest:
    def __init__(self, node: Node, changed: Callable[[], None]) -> None:
        self.errors = health.ErrorRate()
        self._node = node
        self._settings = node.config.settings.graph
        self._changed = changed

    def port_of(self, subject: str) -> InputPort | None:
        return next((port for own, port in self._settings.ports.subjects if overlap(own, subject)), None)

    async def take(self, port: InputPort | None, arrivals: Sequence[Arrival], occasion: int = 0) -> None:
        """Returns once each event is stored or parked. An event is parked once on one `occasion`."""
        started, hierarchy = time.monotonic(), self._settings.enable_hierarchy
        port_type = port.config.interface.type if port and port.config.interface else None
        text_lane = port.text_lane if port else None
        commands, good, bad = [], [], []
        for arrival in arrivals:
            try:
                entity, facts = read_event(arrival.data, port_type, hierarchy=hierarchy)
            except MillpondError as error:
                bad.append((arrival, error.message))
            else:
                commands.append(Arrive(arrival.stamp, entity, facts, hierarchy, text_lane))
                good.append(arrival)
        results = await self._node.stores.commit(commands, int)
        self._changed()
        bad += [(each, result.problem.message) for each, result in zip(good, results, strict=True) if result.problem]
        for arrival, reason in bad:
            await self._park(arrival, reason, occasion)
        self.errors.count(len(arrivals) - len(bad), len(bad))
        health.PROCESSED.inc(len(arrivals) - len(bad))
        health.ERRORS.inc(len(bad))
        health.TRIPLES_ADDED.inc(sum(result.value or 0 for result in results))
        share = (time.monotonic() - started) / len(arrivals)
        for _ in arrivals:
            health.DURATION.observe(share)

    async def _park(self, arrival: Arrival, reason: str, occasion: int) -> None:
        broker, stamp = self._node.broker, arrival.stamp
        log.warning("event_parked", component=COMPONENT, subject=arrival.subject, seq=stamp.seq)
        # What is cut here is over the limit for an event anyway.
        body = msgspec.msgpack.encode(Arrival(stamp, arrival.subject, arrival.data[:_PARKED_BYTES]))
        identity = f"{COMPONENT}-{stamp.time}-{stamp.seq}-{stamp.index}-{occasion}"
        await park(broker, COMPONENT, reason, broker.subject(RETRIES.subject), body, identity)
