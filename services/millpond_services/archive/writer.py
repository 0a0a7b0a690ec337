"""Follows the outbox into the archive, so that it holds every change, even of a record that a plugin refused."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

import msgspec
from nats.aio.msg import Msg

from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.bus.commit import Result
from millpond.bus.consumer import GRACE_SECONDS
from millpond.errors import TryAgain
from millpond.retry import persist
from millpond_services.archive.keeper import Keeper
from millpond_services.node import Node
from millpond_services.store.roll import Roll, Standing, Wish
from millpond_services.store.tables.feed import FeedEnd

_SECONDS_BETWEEN_SEGMENTS = 0.1
_IDLE_SECONDS = 1
_MEND_SECONDS = 100


async def ask_to_mend(broker: Broker) -> list[str]:
    answer = await broker.request(broker.subject("archive.mend"), b"", _MEND_SECONDS)
    return msgspec.msgpack.decode(answer, type=Result[list[str]]).unwrap()


class ArchiveWriter:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._keeper = Keeper(node)
        self._roll = Roll(node.broker, self._standing, self._hear)
        self._turn = asyncio.Lock()
        self._problem: str | None = None
        self._clean = self._erasure = self._wanted = 0
        self._rested_at = 0.0
        self._called = asyncio.Event()

    def _standing(self) -> Standing:
        return Standing("archive", self._keeper.written, self._clean, self._problem)

    def _hear(self, wish: Wish) -> None:
        if wish.erasure > self._erasure or wish.change > self._keeper.written:
            self._erasure, self._wanted = max(self._erasure, wish.erasure), wish.change
            self._called.set()

    async def follow(self) -> None:
        """Runs until cancelled, and then writes what the archive still lacks, if that is quick."""
        try:
            await self._follow()
        except asyncio.CancelledError:
            with contextlib.suppress(TryAgain, TimeoutError):
                async with asyncio.timeout(GRACE_SECONDS):
                    await self._reach_end()
            raise

    async def _follow(self) -> None:
        broker = self._node.broker
        await broker.nc.subscribe(broker.subject("archive.mend"), "archives", self._answer_mend)
        await persist(self._roll.join, "archive_waiting")
        await persist(self._check_at_start, "archive_waiting")
        while True:
            if (erasure := self._erasure) > self._clean:
                await persist(self._scrub, "archive_waiting")
                self._clean = erasure
            elif not await persist(self._write_if_behind, "archive_waiting"):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_IDLE_SECONDS):
                        await self._called.wait()
                self._called.clear()

    async def reach(self, change: int) -> None:
        """Returns once the archive holds this change. Raises `TryAgain` while it cannot be written."""
        while self._keeper.written < change:
            async with self._working():
                if self._keeper.written < change:
                    await self._write_next()

    async def _scrub(self) -> None:
        """Returns once the archive holds every erasure so far, and nothing of what they erased."""
        await self._reach_end()
        async with self._working():
            await self._keeper.scrub()

    async def _reach_end(self) -> None:
        await self.reach(await self._node.stores.ask(FeedEnd(), int))

    @contextlib.asynccontextmanager
    async def _working(self) -> AsyncIterator[None]:
        """One piece of work at a time. The stores hear when it starts or stops failing, for `status`."""
        async with self._turn:
            problem = None
            try:
                yield
            except TryAgain as error:
                problem = error.message
                raise
            finally:
                if problem != self._problem:
                    self._problem = problem
                    with contextlib.suppress(TryAgain):
                        await self._roll.announce()

    async def _check_at_start(self) -> None:
        async with self._working():
            await self._keeper.mend_last()

    async def _write_if_behind(self) -> bool:
        # The feed is numbered like the outbox. Asking a store instead would, beside other stores, write to the log.
        broker = self._node.broker
        if max(self._wanted, (await broker.state(streams.feed(broker.settings))).last_seq) <= self._keeper.written:
            return False
        async with self._working():
            return await self._write_next()

    async def _write_next(self) -> bool:
        await asyncio.sleep(self._rested_at - time.monotonic())
        lines = await self._keeper.append()
        if lines.last >= lines.newest:
            # Without a pause, a trickle of writes would make a file each.
            self._rested_at = time.monotonic() + _SECONDS_BETWEEN_SEGMENTS
        return bool(lines.text)

    async def _answer_mend(self, request: Msg) -> None:
        try:
            async with self._working():
                result = Result(await self._keeper.mend_all())
        except TryAgain as error:
            result = Result(None, error.problem)
        await request.respond(msgspec.msgpack.encode(result))
