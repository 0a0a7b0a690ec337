"""Sends a call to a store that may die or freeze with it. The store beats while it works, and silence ends the wait."""

import asyncio
import contextlib
import itertools
from collections.abc import Iterable

from nats.aio.msg import Msg

from millpond.bus.broker import Broker
from millpond.errors import TryAgain

WANTS_BEATS = ".with-beats"
"""The end of such a call's reply subject. A beat is a message with no body."""
_BEAT_SECONDS = 1
_SILENT_SECONDS = 10


class Forwarder:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._inbox = broker.nc.new_inbox()
        self._numbers = itertools.count()
        self._waiting: dict[str, asyncio.Queue[Msg]] = {}

    async def listen(self) -> None:
        await self._broker.nc.subscribe(f"{self._inbox}.*{WANTS_BEATS}", cb=self._receive, pending_bytes_limit=0)

    async def _receive(self, message: Msg) -> None:
        if heard := self._waiting.get(message.subject):
            heard.put_nowait(message)

    async def request(self, subject: str, body: bytes, timeout: float, headers: dict[str, str] | None) -> bytes:
        reply = f"{self._inbox}.{next(self._numbers)}{WANTS_BEATS}"
        heard = self._waiting[reply] = asyncio.Queue()
        try:
            await self._broker.publish(subject, body, reply, headers)
            async with asyncio.timeout(timeout):
                while True:
                    async with asyncio.timeout(_SILENT_SECONDS):
                        message = await heard.get()
                    if message.data:
                        return message.data
                    if message.headers:
                        raise TryAgain("no store is ready; try again shortly")
        except TimeoutError:
            raise TryAgain("the store has not answered; repeat the call, a write with the same `request_id`") from None
        finally:
            del self._waiting[reply]


async def beat(broker: Broker, replies: Iterable[str]) -> None:
    while True:
        await asyncio.sleep(_BEAT_SECONDS)
        with contextlib.suppress(TryAgain):
            for reply in list(replies):
                await broker.publish(reply, b"")
