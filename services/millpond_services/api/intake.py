"""Puts writes into intake, and waits for the pipeline's answers."""

import asyncio
import secrets
from collections.abc import Sequence

import msgspec
from nats.aio.msg import Msg

from millpond.bus.broker import Broker
from millpond.errors import TryAgain
from millpond_services.pipeline.events import Answer, Submission, Track
from millpond_services.pipeline.queues import queue_of
from millpond_services.store.tables.receipts import Claim
from millpond_services.writes import Write

ANSWER_SECONDS = 45
_EXPRESS_WRITES = 16
_EXPRESS_BYTES = 32 * 1024
_read_answers = msgspec.msgpack.Decoder(list[Answer]).decode


class Intake:
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._clustered = broker.settings.replicas > 1
        self._inbox = broker.nc.new_inbox()
        self._waiting: dict[str, tuple[int, dict[int, Answer], asyncio.Event]] = {}

    async def listen(self) -> None:
        await self._broker.nc.subscribe(f"{self._inbox}.*", cb=self._receive)

    async def _receive(self, message: Msg) -> None:
        if waiting := self._waiting.get(message.subject):
            expected, answers, complete = waiting
            for answer in _read_answers(message.data):
                answers.setdefault(answer.index, answer)
            if len(answers) == expected:
                complete.set()

    async def accept(self, writes: Sequence[Write], claims: list[Claim] | None = None, reply: str = "") -> None:
        """Returns once intake holds the writes. Raises `TryAgain` if it is full or the broker is away."""
        await self._append(*self._pack(writes, claims, reply))

    def _pack(self, writes: Sequence[Write], claims: list[Claim] | None, reply: str) -> tuple[Track, bytes]:
        # A cluster can forget a message's id in a failover, so there the stores drop repeats, by their claims.
        if self._clustered and not claims:
            claims = [Claim(secrets.token_bytes(16), b"") for _ in writes]
        data = msgspec.msgpack.encode(Submission(list(writes), reply, claims))
        small = len(writes) <= _EXPRESS_WRITES and len(data) <= _EXPRESS_BYTES
        return "express" if reply and small else "main", data

    async def _append(self, track: Track, data: bytes) -> None:
        queue = queue_of(self._broker, "validate", track)
        try:
            await self._broker.append(queue.stream, queue.subject, data, once=not self._clustered)
        except TryAgain as error:
            if error.code == "overloaded":
                raise TryAgain(
                    f"intake is full, so nothing was written; send it again later ({error})", error.code
                ) from None
            raise

    async def submit(self, writes: Sequence[Write], claims: list[Claim] | None = None) -> list[Answer]:
        """Returns once each write is stored or refused, with their answers in order."""
        if not writes:
            return []
        reply = f"{self._inbox}.{secrets.token_hex(8)}"
        _, answers, complete = self._waiting[reply] = (len(writes), {}, asyncio.Event())
        try:
            await self.accept(writes, claims, reply)
            async with asyncio.timeout(ANSWER_SECONDS):
                await complete.wait()
        except TimeoutError:
            raise TryAgain(
                "the write was accepted and is not stored yet; to get its result, repeat it with the same `request_id`"
            ) from None
        finally:
            del self._waiting[reply]
        return [answers[index] for index in range(len(writes))]
