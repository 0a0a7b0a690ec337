"""`e_entity`'s `failures` and `retry`: the parked events of the ports, by entity id."""

import msgspec

from millpond import times
from millpond.bus import parking
from millpond.wire.entities import EntityPaged, ParkedEvent, ParkedEvents, RetryEvents
from millpond.wire.system import Count
from millpond_services.api.call import Call
from millpond_services.graph.facts import claimed_id
from millpond_services.graph.queues import COMPONENT, RETRIES, Arrival
from millpond_services.query.cursors import read_cursor, write_cursor

_SHOWN_BYTES = 1000


def _order(event: ParkedEvent) -> tuple[str, int]:
    return event.id or "", event.parked


async def _all_parked(call: Call) -> list[ParkedEvent]:
    broker, found = call.node.broker, []
    async for seq, parked in parking.parked_from(broker):
        if parked.component == COMPONENT:
            subject, data = parked.subject, parked.body
            if subject == broker.subject(RETRIES.subject):
                arrival = msgspec.msgpack.decode(data, type=Arrival)
                subject, data = arrival.subject, arrival.data
            shown = data[:_SHOWN_BYTES].decode(errors="replace")
            found.append(ParkedEvent(claimed_id(data), parked.reason, subject, times.iso(parked.at), seq, shown))
    return sorted(found, key=_order)


async def failures(call: Call, request: EntityPaged) -> ParkedEvents:
    start, every = read_cursor(request, tuple[str, int]) or ("", 0), await _all_parked(call)
    rest = [event for event in every if _order(event) >= start]
    cursor = write_cursor(request, _order(rest[request.page_size])) if len(rest) > request.page_size else None
    return ParkedEvents(len(every), rest[: request.page_size], cursor)


async def retry(call: Call, request: RetryEvents) -> Count:
    chosen = [event.parked for event in await _all_parked(call) if request.ids is None or event.id in request.ids]
    return Count(sum([await parking.resend(call.node.broker, seq) for seq in chosen]))
