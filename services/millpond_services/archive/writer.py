"""Copies the outbox to the archive, so that it holds every change, even of a record that a plugin refused.

The store can give any range of changes again. That is how a segment is mended, and how erased text leaves one.
"""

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
from millpond.logs import log
from millpond.retry import persist
from millpond_services.archive import merging
from millpond_services.archive.segments import DamagedSegment, Listing, Range, Segment, Segments
from millpond_services.node import Node
from millpond_services.store.roll import Roll, Standing, Wish
from millpond_services.store.tables.archived import FingerprintAt, LastChange, Lines, LinesAfter
from millpond_services.store.tables.clearing import HoldsErased

_SECONDS_BETWEEN_SEGMENTS = 0.1
_IDLE_SECONDS = 1
_MEND_SECONDS = 100


async def ask_to_mend(broker: Broker) -> list[str]:
    answer = await broker.request(broker.subject("archive.mend"), b"", _MEND_SECONDS)
    return msgspec.msgpack.decode(answer, type=Result[list[str]]).unwrap()


class ArchiveWriter:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._segments = Segments.of(node.config.settings, node.data)
        self._roll = Roll(node.broker, self._standing, self._hear)
        self._turn = asyncio.Lock()
        self._written = 0
        self._own_tip: Range | None = None
        """The last segment, once it is known to belong to the store's history."""
        self._merged = 0
        self._problem: str | None = None
        self._clean = self._erasure = self._wanted = 0
        self._rested_at = 0.0
        self._called = asyncio.Event()

    def _standing(self) -> Standing:
        return Standing("archive", self._written, self._clean, self._problem)

    def _hear(self, wish: Wish) -> None:
        if wish.erasure > self._erasure or wish.change > self._written:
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
                await persist(self.scrub, "archive_waiting")
                self._clean = erasure
            elif not await persist(self._write_if_behind, "archive_waiting"):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_IDLE_SECONDS):
                        await self._called.wait()
                self._called.clear()

    async def reach(self, change: int) -> None:
        """Returns once the archive holds this change. Raises `TryAgain` while it cannot be written."""
        while self._written < change:
            async with self._working():
                if self._written < change:
                    await self._write_next()

    async def scrub(self) -> None:
        """Returns once the archive holds every erasure so far, and nothing of what they erased."""
        await self._reach_end()
        await self.scrub_existing()

    async def _reach_end(self) -> None:
        await self.reach(await self._node.stores.ask(LastChange(), int))

    async def scrub_existing(self) -> None:
        async with self._working():
            listing = await self._survey()
            await asyncio.to_thread(self._segments.shelf.remove_unfinished)
            for each in listing.sizes:
                if await self._node.stores.ask(HoldsErased(each.first, each.last), bool):
                    await self._write_again(each)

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
            for each in (await self._survey()).chain[-1:]:
                await self._mend_if_damaged(each)

    async def _write_if_behind(self) -> bool:
        # The feed is numbered like the outbox. Asking a store instead would, beside other stores, write to the log.
        broker = self._node.broker
        if max(self._wanted, (await broker.state(streams.feed(broker.settings))).last_seq) <= self._written:
            return False
        async with self._working():
            return await self._write_next()

    async def _write_next(self) -> bool:
        await asyncio.sleep(self._rested_at - time.monotonic())
        listing = await self._survey()
        lines = await self._node.stores.ask(LinesAfter(listing.last), Lines)
        if lines.text:
            segment = Segment(listing.last + 1, lines.follows, lines.text.splitlines(keepends=True))
            await asyncio.to_thread(self._segments.write, segment)
            self._own_tip, self._written = segment.range, lines.last
            # A merge could copy erased text out of a segment that another writer is about to rewrite.
            if not lines.erasing:
                await self._merge(listing)
        if lines.last >= lines.newest:
            # Without a pause, a trickle of writes would make a file each.
            self._rested_at = time.monotonic() + _SECONDS_BETWEEN_SEGMENTS
        return bool(lines.text)

    async def _survey(self) -> Listing:
        """What the archive holds, once that is known to be the store's history without a gap."""
        segments, stores = self._segments, self._node.stores
        listing = await asyncio.to_thread(segments.listing)
        if listing.chain and listing.chain[-1] != self._own_tip:
            seq, archived = await asyncio.to_thread(segments.newest_fingerprint, listing, listing.last)
            if await stores.ask(FingerprintAt(seq), str) != archived:
                raise TryAgain(segments.other_history(seq))
            self._own_tip = listing.chain[-1]
        for gap in listing.gaps:
            log.error("archive_segment_missing", reason=segments.missing(gap))
            async for segment in self._from_store(gap):
                await asyncio.to_thread(segments.write, segment)
        if listing.gaps:
            listing = await asyncio.to_thread(segments.listing)
        self._written = listing.last
        return listing

    async def _merge(self, listing: Listing) -> None:
        for each in listing.covered:
            # Only a cover that can be read may stand in for it.
            await self._mend_if_damaged(next(c for c in listing.chain if c.first <= each.first <= each.last <= c.last))
            await asyncio.to_thread(self._segments.remove, [each])
        if run := merging.next_run(listing, self._merged):
            try:
                self._merged = await asyncio.to_thread(merging.merge, self._segments, run) or self._merged
            except DamagedSegment:
                for each in run:
                    await self._mend_if_damaged(each)

    async def _answer_mend(self, request: Msg) -> None:
        try:
            result = Result(await self._mend())
        except TryAgain as error:
            result = Result(None, error.problem)
        await request.respond(msgspec.msgpack.encode(result))

    async def _mend(self) -> list[str]:
        """Reads the whole archive, writes what is damaged or missing again, and says what that was."""
        async with self._working():
            found = [self._segments.missing(gap) for gap in (await asyncio.to_thread(self._segments.listing)).gaps]
            chain = (await self._survey()).chain
            return found + [fault for each in chain if (fault := await self._mend_if_damaged(each))]

    async def _mend_if_damaged(self, which: Range) -> str | None:
        try:
            await asyncio.to_thread(self._segments.read, which)
        except DamagedSegment as error:
            log.error("archive_segment_damaged", reason=str(error))
            await self._write_again(which)
            return str(error)
        return None

    async def _write_again(self, which: Range) -> None:
        parts = [part async for part in self._from_store(which)]
        lines = [line for part in parts for line in part.lines]
        await asyncio.to_thread(self._segments.write, Segment(which.first, parts[0].follows, lines))

    async def _from_store(self, which: Range) -> AsyncIterator[Segment]:
        first = which.first
        while first <= which.last:
            lines = await self._node.stores.ask(LinesAfter(first - 1, which.last), Lines)
            if not lines.text:
                raise TryAgain(f"the store does not hold change {first}, which {self._segments.shelf} needs again")
            yield Segment(first, lines.follows, lines.text.splitlines(keepends=True))
            first = lines.last + 1
