"""Messages that a work queue still holds although its consumer has passed them.

A 2.9 server that is killed, or that has met a full disk, can bring acknowledged messages back, or give a new one a
sequence that was delivered before. They would count as pending and hold up erasure for ever. The two kinds look alike,
so each is handled like any redelivery before it is deleted.
"""

from collections.abc import AsyncIterator

import msgspec

from millpond.bus.broker import Broker, Stored
from millpond.bus.pull import Delivery

_AT_ONCE = 64
_BYTES_AT_ONCE = 1024 * 1024


async def leftovers(broker: Broker, stream: str, durable: str) -> AsyncIterator[list[Delivery]]:
    """Each batch is deleted when the next is asked for."""
    info = await broker.api(f"STREAM.INFO.{stream}")
    if info["config"]["retention"] != "workqueue" or not info["state"]["messages"]:
        return
    consumer = await broker.api(f"CONSUMER.INFO.{stream}.{durable}")
    passed = consumer["ack_floor" if consumer["num_ack_pending"] else "delivered"]["stream_seq"]
    subject, seq = consumer["config"].get("filter_subject") or ">", info["state"]["first_seq"]
    while batch := await _read(broker, stream, subject, seq, passed):
        yield batch
        for each in batch:
            await broker.api(f"STREAM.MSG.DELETE.{stream}", {"seq": each.seq, "no_erase": True})
        seq = batch[-1].seq + 1


async def _read(broker: Broker, stream: str, subject: str, seq: int, last: int) -> list[Delivery]:
    batch: list[Delivery] = []
    while seq <= last and len(batch) < _AT_ONCE and sum(len(each.data) for each in batch) < _BYTES_AT_ONCE:
        found = await broker.find(f"STREAM.MSG.GET.{stream}", {"seq": seq, "next_by_subj": subject})
        if found is None or (stored := msgspec.convert(found["message"], Stored)).seq > last:
            break
        batch.append(Delivery.of(stored))
        seq = stored.seq + 1
    return batch
