"""Pulls from a JetStream consumer and hands over whatever has arrived, without waiting for a batch to fill."""

import asyncio
import contextlib
import re
from collections import deque
from collections.abc import AsyncIterator
from datetime import datetime

import msgspec
import nats.errors
from msgspec import Struct
from nats.aio.msg import Msg

from millpond.bus.broker import Broker, Stored
from millpond.errors import TryAgain

_PULL_SECONDS = 30
_MISSED_HEARTBEATS = 4


class Delivery(Struct, frozen=True, gc=False):
    subject: str
    data: bytes
    seq: int
    time: int
    """When the stream took the message, in nanoseconds. Like `seq`, it is the same on every delivery."""
    delivery_seq: int
    remaining: int
    ack_subject: str

    @classmethod
    def of(cls, stored: Stored) -> Delivery:
        """For a message that was read from the stream. `datetime` would drop the nanoseconds, which stamps hold."""
        fraction = re.search(r"\.(\d+)", stored.time)
        seconds = int(datetime.fromisoformat(stored.time).replace(microsecond=0).timestamp())
        time = seconds * 10**9 + int((fraction[1] if fraction else "").ljust(9, "0"))
        return cls(stored.subject, stored.data, stored.seq, time, 0, 0, "")


class Puller:
    def __init__(self, broker: Broker, stream: str, consumer: str, heartbeat: float) -> None:
        self.waiting: deque[Delivery] = deque()
        self._broker = broker
        self._next = f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}"
        self._heartbeat = heartbeat
        self._inbox = broker.nc.new_inbox()
        self._pulls = 0
        self._owed = 0
        self._broken = False
        self._heard = asyncio.Event()

    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        subscription = await self._broker.nc.subscribe(f"{self._inbox}.*", cb=self._receive, pending_bytes_limit=0)
        try:
            yield
        finally:
            with contextlib.suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def _receive(self, message: Msg) -> None:
        if message.reply.startswith("$JS.ACK."):
            parts = message.reply.split(".")
            # Newer brokers put a domain and an account first, and may add a token at the end.
            seq, delivery_seq, time, remaining = map(int, parts[5:9] if len(parts) == 9 else parts[7:11])
            self.waiting.append(
                Delivery(message.subject, message.data, seq, time, delivery_seq, remaining, message.reply)
            )
            self._owed -= 1
        elif message.subject == f"{self._inbox}.{self._pulls}" and message.headers:
            status = message.headers.get("Status")
            if status != "100":
                self._owed = 0
                said = message.headers.get("Description", "")
                self._broken = status != "408" and "MaxBytes" not in said and said != "Batch Completed"
        self._heard.set()

    async def take(self, credit: int, max_bytes: int) -> list[Delivery]:
        """Waits for one message, then takes those behind it up to `max_bytes`. Asks for at most `credit` at a time.

        Raises `TryAgain` when the consumer has gone or the broker has fallen silent.
        """
        while not self.waiting:
            if self._broken:
                self._broken = False
                raise TryAgain("the consumer is gone")
            self._heard.clear()
            if self._owed <= 0:
                await self._pull(credit)
            try:
                async with asyncio.timeout(self._heartbeat * _MISSED_HEARTBEATS):
                    await self._heard.wait()
            except TimeoutError:
                self._owed = 0
                raise TryAgain("the broker is silent") from None
        taken = [self.waiting.popleft()]
        size = len(taken[0].data)
        while self.waiting and (size := size + len(self.waiting[0].data)) <= max_bytes:
            taken.append(self.waiting.popleft())
        return taken

    async def _pull(self, credit: int) -> None:
        self._pulls += 1
        self._owed = credit
        request = {
            "batch": credit,
            "max_bytes": self._broker.nc.max_payload + 4096,
            "expires": _PULL_SECONDS * 10**9,
            "idle_heartbeat": int(self._heartbeat * 1e9),
        }
        await self._broker.publish(self._next, msgspec.json.encode(request), f"{self._inbox}.{self._pulls}")
