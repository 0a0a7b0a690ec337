"""Request and reply. nats-py's own waits out its timeout on a lost connection."""

import asyncio
import itertools

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg


class Requests:
    def __init__(self, nc: Client) -> None:
        self._nc = nc
        self._inbox = ""
        self._numbers = itertools.count()
        self._waiting: dict[str, asyncio.Future[Msg | None]] = {}

    async def listen(self) -> None:
        self._inbox = self._nc.new_inbox()
        await self._nc.subscribe(f"{self._inbox}.*", cb=self._receive, pending_bytes_limit=0)

    async def _receive(self, message: Msg) -> None:
        if (answer := self._waiting.get(message.subject)) and not answer.done():
            answer.set_result(message)

    async def abandon(self) -> None:
        """Fails those that wait, whose answers went with the connection."""
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(None)

    async def send(self, subject: str, data: bytes, timeout: float, headers: dict[str, str] | None) -> bytes:
        """Raises `TimeoutError` or one of nats-py's errors."""
        reply = f"{self._inbox}.{next(self._numbers)}"
        answer: asyncio.Future[Msg | None] = asyncio.get_running_loop().create_future()
        self._waiting[reply] = answer
        try:
            await self._nc.publish(subject, data, reply, headers)
            async with asyncio.timeout(timeout):
                message = await answer
        finally:
            del self._waiting[reply]
        if message is None:
            raise nats.errors.ConnectionReconnectingError
        if not message.data and message.headers and message.headers.get("Status") == "503":
            raise nats.errors.NoRespondersError
        return message.data
