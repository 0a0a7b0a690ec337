"""The one consumer loop: fetching, acknowledging, heartbeats, back-off, parking and shutdown."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from msgspec import Struct

from millpond import metrics
from millpond.bus.broker import Broker, Stream
from millpond.bus.leftovers import leftovers
from millpond.bus.parking import park
from millpond.bus.pull import Delivery, Puller
from millpond.errors import MillpondError, TryAgain
from millpond.logs import log
from millpond.retry import persist

ACK_SECONDS = 5
GRACE_SECONDS = 5
_TIDY_SECONDS = 8
_MAX_CREDIT = 512
_SECONDS_IN_HAND = 0.25

type Handler = Callable[[list[Delivery]], Awaitable[None]]
"""Returning acknowledges the batch. `TryAgain` repeats it; any other error parks the message that causes it.

A batch can arrive more than once, and out of order across copies.
"""


class Queue(Struct, frozen=True):
    """A durable consumer. Any number of processes may share one."""

    stream: Stream
    durable: str
    subject: str
    component: str
    """The name under which its failures are reported."""

    async def ensure(self, broker: Broker) -> str:
        """Makes what is missing, and returns the stream's full name."""
        await broker.ensure(self.stream)
        return await self.ensure_on(broker, broker.stream_name(self.stream), broker.subject(self.subject))

    async def ensure_on(self, broker: Broker, stream: str, subject: str) -> str:
        if await broker.find(info := f"CONSUMER.INFO.{stream}.{self.durable}") is None:
            config: dict[str, Any] = {
                "durable_name": self.durable,
                "filter_subject": subject,
                "ack_policy": "explicit",
                "ack_wait": ACK_SECONDS * 10**9,
                "max_ack_pending": 20_000,
            }
            await broker.make(
                info, f"CONSUMER.DURABLE.CREATE.{stream}.{self.durable}", {"stream_name": stream, "config": config}
            )
        return stream

    async def backlog(self, broker: Broker) -> int:
        """Messages not yet acknowledged."""
        info = await broker.find(f"CONSUMER.INFO.{broker.stream_name(self.stream)}.{self.durable}")
        return int(info["num_pending"] + info["num_ack_pending"]) if info else 0


class Consumer:
    def __init__(
        self,
        broker: Broker,
        queue: Queue,
        handler: Handler,
        batch_bytes: int,
        workers: int = 1,
        rest: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`rest` is awaited before a batch that queued behind another."""
        self._rest = rest
        self._broker = broker
        self._queue = queue
        self._handler = handler
        self._batch_bytes = batch_bytes
        self._workers = workers
        self._credit = 8
        self._seconds = metrics.BATCH_SECONDS.labels(queue.component)
        self._messages = metrics.MESSAGES.labels(queue.component)
        self._in_hand: dict[asyncio.Task[None], list[Delivery]] = {}

    async def run(self) -> None:
        """Runs until cancelled; then finishes the batches in hand, within a grace period, and gives back the rest."""
        stream = await self._ensure()
        puller = Puller(self._broker, stream, self._queue.durable, heartbeat=1)
        tidier = asyncio.create_task(self._tidy(stream))
        keeper = asyncio.create_task(self._keep(puller))
        try:
            async with puller.listening():
                await self._dispatch(puller)
        finally:
            if self._in_hand:
                await asyncio.wait(list(self._in_hand), timeout=GRACE_SECONDS)
            unfinished = self._held(puller)
            for task in [keeper, tidier, *self._in_hand]:
                task.cancel()
            await self._tell(unfinished, b"-NAK")

    async def _ensure(self) -> str:
        name = self._queue.durable
        self._broker.unbound.add(name)
        try:
            return await persist(lambda: self._queue.ensure(self._broker), "queue_unavailable", queue=name)
        finally:
            self._broker.unbound.discard(name)

    async def _dispatch(self, puller: Puller) -> None:
        free = asyncio.Semaphore(self._workers)

        def finished(task: asyncio.Task[None]) -> None:
            del self._in_hand[task]
            free.release()

        while True:
            await free.acquire()
            if self._rest and puller.waiting:
                await self._rest()
            try:
                batch = await puller.take(self._credit, self._batch_bytes)
            except TryAgain:
                free.release()
                await asyncio.sleep(0.05)
                await self._ensure()
                continue
            task = asyncio.create_task(self._work(batch))
            self._in_hand[task] = batch
            task.add_done_callback(finished)

    async def _work(self, batch: list[Delivery]) -> None:
        started = time.monotonic()
        await self._settle(batch)
        await self._tell(batch, b"")
        # A copy asks for no more than it gets through in a moment, which leaves the rest to other copies.
        seconds = max(time.monotonic() - started, 1e-6)
        self._credit = max(1, min(_MAX_CREDIT, int(len(batch) / seconds * _SECONDS_IN_HAND)))
        self._seconds.observe(seconds)
        self._messages.inc(len(batch))

    async def _settle(self, batch: list[Delivery]) -> None:
        component = self._queue.component
        try:
            await persist(lambda: self._handler(batch), "component_waiting", component=component)
            return
        except MillpondError as error:
            reason = error.message
        except Exception as error:
            log.exception("handler_crashed", component=component)
            reason = f"{component} crashed on this event ({type(error).__name__}); the engine's log has the place"
        if len(batch) > 1:
            await self._settle(batch[: len(batch) // 2])
            await self._settle(batch[len(batch) // 2 :])
            return
        bad = batch[0]
        log.warning("event_parked", component=component, seq=bad.seq)
        await persist(
            lambda: park(self._broker, component, reason, bad.subject, bad.data, f"{component}-{bad.time}-{bad.seq}"),
            "parking_unavailable",
        )

    async def _tidy(self, stream: str) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS * random.uniform(0.5, 1.5))
            with contextlib.suppress(TryAgain):
                async for batch in leftovers(self._broker, stream, self._queue.durable):
                    log.info("leftovers_found", queue=self._queue.durable, messages=len(batch))
                    await self._settle(batch)

    def _held(self, puller: Puller) -> list[Delivery]:
        return [*puller.waiting, *(delivery for batch in self._in_hand.values() for delivery in batch)]

    async def _keep(self, puller: Puller) -> None:
        while True:
            await asyncio.sleep(ACK_SECONDS / 3)
            await self._tell(self._held(puller), b"+WPI")

    async def _tell(self, deliveries: Iterable[Delivery], word: bytes) -> None:
        # What the broker does not hear, it delivers again.
        with contextlib.suppress(TryAgain):
            for delivery in deliveries:
                await self._broker.publish(delivery.ack_subject, word)
