"""Relays the outbox to the event feed.

Change number N is message number N of the feed's stream, and each publish states the sequence that it must follow.
So any number of stores may relay at once, and each change still appears once and in order.
"""

import asyncio
from itertools import islice

import msgspec

from millpond.bus import streams
from millpond.bus.broker import Broker, Rejected
from millpond.errors import TryAgain
from millpond_services.store.store import Store
from millpond_services.store.tables.changes import changes_after, last_change

_AT_ONCE = 256
_REST_SECONDS = 0.02
"""After catching up, so that a stream of single writes does not pay for a round trip each."""
_STAND_BY_SECONDS = 1
"""A store that lost a race relays again only once the feed has stood still for this long with changes due."""
_FIRST = {"Nats-Msg-Id": "1", "Nats-Expected-Last-Subject-Sequence": "0"}


async def relay(broker: Broker, store: Store) -> None:
    feed, standing_by = streams.feed(broker.settings), False
    while True:
        try:
            relayed = (await broker.state(feed)).last_seq
            if standing_by:
                await store.until(lambda txn, relayed=relayed: last_change(txn) > relayed)  # type: ignore[misc]
                await asyncio.sleep(_STAND_BY_SECONDS)
                if (await broker.state(feed)).last_seq != relayed:
                    continue
            while True:
                relayed = await _relay_after(broker, store, relayed)
        except TryAgain as error:
            standing_by = isinstance(error, Rejected)
            await asyncio.sleep(0.25)


async def _relay_after(broker: Broker, store: Store, relayed: int) -> int:
    await store.until(lambda txn: last_change(txn) > relayed)
    with store.database.read() as txn:
        events = [change.event(seq) for seq, change in islice(changes_after(txn, relayed), _AT_ONCE)]
    for event in events:
        subject, data = broker.subject(f"events.{event.event_type}"), msgspec.json.encode(event)
        # nats-server 2.9 reads an expected sequence of 0 as none, so the first event has other guards.
        headers = {"Nats-Expected-Last-Sequence": str(event.seq - 1)} if event.seq > 1 else _FIRST
        if event is events[-1]:
            await broker.store(subject, data, 2, headers)
        else:
            await broker.publish(subject, data, headers=headers)
    if len(events) < _AT_ONCE:
        await asyncio.sleep(_REST_SECONDS)
    return events[-1].seq
