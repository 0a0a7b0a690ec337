"""Reads one subject of a port from whichever streams cover it.

Two streams cannot share a subject, so the engine makes none until an event arrives that no stream takes. Until then a
user is free to make their own. The events that come before the stream are heard by a plain subscription.
"""

import asyncio
import contextlib
from datetime import datetime
from functools import partial

import msgspec
import nats.errors
from nats.aio.msg import Msg

from millpond import limits, times
from millpond.bus.consumer import Consumer
from millpond.bus.pull import Delivery
from millpond.config.graph import InputPort
from millpond.errors import TryAgain
from millpond.logs import log
from millpond.retry import persist
from millpond_services.graph.ingest import Ingest
from millpond_services.graph.queues import Arrival, PortQueue, make_stream, own_stream, queues_of
from millpond_services.graph.signal import LOOK_SECONDS, Signal
from millpond_services.node import Node
from millpond_services.writes import Stamp

BATCH_BYTES = limits.MIB // 4
_REST_SECONDS = 0.002
_EARLY_AT_ONCE = 512
_EARLY_BYTES = 256 * limits.MIB
_MESSAGE_BYTES = 400


class Binding:
    def __init__(self, node: Node, ingest: Ingest, subject: str, port: InputPort) -> None:
        self.subject = subject
        self.trouble: str | None = "it is starting"
        self.listening = asyncio.Event()
        """Set once an event that is published will be taken."""
        self.early: list[Msg] = []
        """Events that were heard before their stream was found, and are not stored yet."""
        self._broker = node.broker
        self._lanes = node.config.settings.graph.ingest_lanes
        self._ingest = ingest
        self._port = port
        self._readers: dict[PortQueue, asyncio.Task[None]] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                if queues := await self._queues():
                    self.listening.set()
                    await self._read(group, queues)
                    await asyncio.sleep(LOOK_SECONDS)
                    continue
                await self._read(group, [])
                queues, heard_at = await self._await_stream()
                await self._read(group, queues)
                if self.early:
                    await persist(partial(self._take_early, queues[0], heard_at), "port_waiting", subject=self.subject)

    async def _queues(self, *, make: bool = False) -> list[PortQueue]:
        async def attempt() -> list[PortQueue]:
            try:
                queues = await queues_of(self._broker, self.subject)
                if make and not queues:
                    await make_stream(self._broker, self.subject)
                    log.info("port_stream_made", subject=self.subject)
                    return await attempt()
            except TryAgain as error:
                self.trouble = error.message
                raise
            return queues

        return await persist(attempt, "port_waiting", subject=self.subject)

    async def _read(self, group: asyncio.TaskGroup, queues: list[PortQueue]) -> None:
        for queue in self._readers.keys() - queues:
            self._readers.pop(queue).cancel()
        for queue in set(queues) - self._readers.keys():
            handler = partial(self._handle, queue.source)
            consumer = Consumer(
                self._broker, queue, handler, BATCH_BYTES, self._lanes, partial(asyncio.sleep, _REST_SECONDS)
            )
            self._readers[queue] = group.create_task(consumer.run())
        try:
            for queue in queues:
                await queue.ensure(self._broker)
            self.trouble = None
        except TryAgain as error:
            self.trouble = error.message

    async def _handle(self, source: int, batch: list[Delivery]) -> None:
        arrivals = [Arrival(Stamp(each.time, each.seq, source), each.subject, each.data) for each in batch]
        await self._ingest.take(self._port, arrivals)

    async def _await_stream(self) -> tuple[list[PortQueue], int]:
        """Listens until a stream covers the subject. Returns its queues, and when the first event was heard."""
        heard, heard_at, room = Signal(), 0, _EARLY_BYTES

        async def hear(message: Msg) -> None:
            nonlocal heard_at, room
            heard_at = heard_at or times.now()
            # Only a broker that keeps refusing the stream lets this run out. Publishers then get no acknowledgement.
            if (room := room - len(message.data) - _MESSAGE_BYTES) > 0:
                self.early.append(message)
            heard.give()

        subscription = await self._broker.nc.subscribe(
            self.subject, cb=hear, pending_msgs_limit=0, pending_bytes_limit=0
        )
        try:
            while not (queues := await self._queues(make=bool(self.early))):
                self.trouble = None
                self.listening.set()
                await heard.wait()
        finally:
            with contextlib.suppress(nats.errors.Error, TimeoutError):
                await subscription.drain()  # type: ignore[no-untyped-call]
        return queues, heard_at

    async def _take_early(self, queue: PortQueue, heard_at: int) -> None:
        """The last few may be in the stream too. Stamped before all of it and merged after it, they change nothing.

        If the stream has gone again, the events wait for the next one.
        """
        broker, name = self._broker, queue.stream.name
        if (info := await broker.find(f"STREAM.INFO.{name}")) is None:
            return
        made_at, own = times.micros(datetime.fromisoformat(info["created"])), name == own_stream(broker, self.subject)
        if own or made_at > heard_at - times.SECOND // 10:
            await self._pass(queue, info["state"]["last_seq"])
            # Every copy has heard the same events in the same order, and gives them the same stamps.
            arrivals = [
                Arrival(Stamp(made_at * 1000 - 1, seq, queue.source + 1), message.subject, message.data)
                for seq, message in enumerate(self.early, 1)
            ]
            for start in range(0, len(arrivals), _EARLY_AT_ONCE):
                await self._ingest.take(self._port, arrivals[start : start + _EARLY_AT_ONCE])
            receipt = msgspec.json.encode({"stream": name, "seq": 0})
            for message in self.early:
                if message.reply:
                    await broker.publish(message.reply, receipt)
        self.early = []

    async def _pass(self, queue: PortQueue, seq: int) -> None:
        """Returns once the stream's events up to `seq` are handled."""
        while (info := await queue.info(self._broker)) and info["ack_floor"]["stream_seq"] < seq:
            if not info["num_pending"] + info["num_ack_pending"]:
                return
            await asyncio.sleep(0.02)
