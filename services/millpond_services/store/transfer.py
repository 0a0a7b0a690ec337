"""Hands a running store's state over the broker, a piece a request: to a backup, or to a store that has no snapshot."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator

import msgspec
from msgspec import Struct
from nats.aio.msg import Msg

from millpond.bus.broker import Broker
from millpond.bus.commit import Result
from millpond.errors import TryAgain
from millpond_services.store.dumping import dumping
from millpond_services.store.freshness import Freshness
from millpond_services.store.store import Store
from millpond_services.tasks import Tasks

_IDLE_SECONDS = 60
_PIECE_BYTES = 2 * 1024 * 1024
_OPEN_AT_ONCE = 8


class Piece(Struct, frozen=True, array_like=True):
    data: bytes
    transfer: str | None
    """Asks for the next piece; None after the last."""


async def next_piece(broker: Broker, transfer: str | None) -> Piece:
    """Without `transfer`, some store begins one, which holds every write acknowledged so far."""
    subject = broker.subject(f"store.transfer.{transfer}" if transfer else "store.transfer")
    return msgspec.msgpack.decode(await broker.request(subject, b"", 30), type=Result[Piece]).unwrap()


async def fetch(broker: Broker) -> AsyncIterator[bytes]:
    piece = await next_piece(broker, None)
    while piece.transfer:
        yield piece.data
        piece = await next_piece(broker, piece.transfer)
    yield piece.data


class Transfers:
    def __init__(self, broker: Broker, store: Store, freshness: Freshness) -> None:
        self._broker = broker
        self._store = store
        self._freshness = freshness
        self.stranded = False
        """Set while this store itself lacks part of the log."""

    async def serve(self) -> None:
        async with Tasks() as tasks:

            async def receive(message: Msg) -> None:
                if self.stranded or len(tasks) >= _OPEN_AT_ONCE:
                    await self._refuse(message, TryAgain("no store can begin a copy now; try again shortly"))
                else:
                    tasks.start(self._send(message))

            await self._broker.nc.subscribe(self._broker.subject("store.transfer"), "stores", receive)
            await asyncio.Future()

    async def _send(self, request: Msg) -> None:
        transfer = secrets.token_hex(16)
        subscription = await self._broker.nc.subscribe(self._broker.subject(f"store.transfer.{transfer}"))
        try:
            await self._freshness.catch_up()
            # Without `copying`: a slow reader must not hold up an erasure, which ends the transfer instead.
            async with dumping(self._store) as (_, pieces):
                data = b""
                async for piece in pieces:
                    data += piece
                    if len(data) > _PIECE_BYTES:
                        await self._answer(request, Result(Piece(data[:_PIECE_BYTES], transfer)))
                        data = data[_PIECE_BYTES:]
                        request = await subscription.next_msg(_IDLE_SECONDS)
            await self._answer(request, Result(Piece(data, None)))
        except TryAgain as error:
            await self._refuse(request, error)
        except TimeoutError:
            pass
        finally:
            await subscription.unsubscribe()

    async def _refuse(self, request: Msg, error: TryAgain) -> None:
        with contextlib.suppress(TryAgain):
            await self._answer(request, Result(None, error.problem))

    async def _answer(self, request: Msg, result: Result[Piece]) -> None:
        await self._broker.publish(request.reply, msgspec.msgpack.encode(result))
