"""Events that cannot be handled wait in a stream of their own, with the reason, so that they hold up nothing."""

from collections.abc import AsyncIterator

import msgspec
from msgspec import Struct

from millpond import times
from millpond.bus import streams
from millpond.bus.broker import Broker


class Parked(Struct, frozen=True):
    component: str
    reason: str
    subject: str
    """The full subject that a retry publishes `body` to."""
    body: bytes
    at: int


async def park(broker: Broker, component: str, reason: str, subject: str, body: bytes, identity: str) -> None:
    """Raises `TryAgain` when the parking stream is full: a bad deploy must not be able to discard a whole queue."""
    room = broker.nc.max_payload - 4096
    if len(body) > room:
        body, reason = body[:room], f"{reason} (only the first {room} bytes are kept)"
    data = msgspec.msgpack.encode(Parked(component, reason[:1000], subject, body, times.now()))
    await broker.append(streams.parked(broker.settings), f"parked.{component}", data, identity)


async def parked_from(broker: Broker, seq: int = 1) -> AsyncIterator[tuple[int, Parked]]:
    while stored := await broker.message(streams.parked(broker.settings), seq, or_next=True):
        yield stored.seq, msgspec.msgpack.decode(stored.data, type=Parked)
        seq = stored.seq + 1


async def discard(broker: Broker, seq: int) -> bool:
    stream = streams.parked(broker.settings)
    if await broker.message(stream, seq) is None:
        return False
    await broker.api(f"STREAM.MSG.DELETE.{broker.stream_name(stream)}", {"seq": seq})
    return True


async def resend(broker: Broker, seq: int) -> bool:
    """Puts a parked event back where it came from; False if there is none under that number."""
    stored = await broker.message(streams.parked(broker.settings), seq)
    if stored is None:
        return False
    parked = msgspec.msgpack.decode(stored.data, type=Parked)
    await broker.store(parked.subject, parked.body, 5, {"Nats-Msg-Id": f"resent-{seq}-{parked.at}"})
    return await discard(broker, seq)
