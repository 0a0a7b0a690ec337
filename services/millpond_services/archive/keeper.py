"""Keeps the archive's segments in step with the store, which can give any range of changes again.

That is how a segment is mended, and how erased text leaves one.
"""

import asyncio
from collections.abc import AsyncIterator

from millpond.errors import TryAgain
from millpond.logs import log
from millpond_services.archive import merging
from millpond_services.archive.segments import DamagedSegment, Listing, Range, Segment, Segments
from millpond_services.node import Node
from millpond_services.store.tables.archived import FingerprintAt, Lines, LinesAfter
from millpond_services.store.tables.clearing import HoldsErased


class Keeper:
    """Call one method at a time. Each raises `TryAgain` while the archive or the stores cannot be reached."""

    def __init__(self, node: Node) -> None:
        self._stores = node.stores
        self._segments = Segments.of(node.config.settings, node.data)
        self.written = 0
        """The archive's last change, when it was last looked at."""
        self._own_tip: Range | None = None
        """The last segment, once it is known to belong to the store's history."""
        self._merged = 0

    async def append(self) -> Lines:
        """Writes the next changes, if there are any, as one segment."""
        listing = await self._survey()
        lines = await self._stores.ask(LinesAfter(listing.last), Lines)
        if lines.text:
            segment = Segment(listing.last + 1, lines.follows, lines.text.splitlines(keepends=True))
            await asyncio.to_thread(self._segments.write, segment)
            self._own_tip, self.written = segment.range, lines.last
            # A merge could copy erased text out of a segment that another writer is about to rewrite.
            if not lines.erasing:
                await self._merge(listing)
        return lines

    async def scrub(self) -> None:
        """Writes again each segment that holds something erased."""
        listing = await self._survey()
        await asyncio.to_thread(self._segments.shelf.remove_unfinished)
        for each in listing.sizes:
            if await self._stores.ask(HoldsErased(each.first, each.last), bool):
                await self._write_again(each)

    async def mend_last(self) -> None:
        for each in (await self._survey()).chain[-1:]:
            await self._mend_if_damaged(each)

    async def mend_all(self) -> list[str]:
        """Reads the whole archive, writes what is damaged or missing again, and says what that was."""
        found = [self._segments.missing(gap) for gap in (await asyncio.to_thread(self._segments.listing)).gaps]
        chain = (await self._survey()).chain
        return found + [fault for each in chain if (fault := await self._mend_if_damaged(each))]

    async def _survey(self) -> Listing:
        """What the archive holds, once that is known to be the store's history without a gap."""
        segments, stores = self._segments, self._stores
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
        self.written = listing.last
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
            lines = await self._stores.ask(LinesAfter(first - 1, which.last), Lines)
            if not lines.text:
                raise TryAgain(f"the store does not hold change {first}, which {self._segments.shelf} needs again")
            yield Segment(first, lines.follows, lines.text.splitlines(keepends=True))
            first = lines.last + 1
