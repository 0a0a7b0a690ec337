"""Copies the outbox to the archive, so that it holds every change, even of a record that a plugin refused."""

import asyncio

from millpond.retry import persist
from millpond_services.archive.segments import Segments
from millpond_services.node import Node
from millpond_services.store.tables.archived import Lines, LinesAfter

_SECONDS_BETWEEN_SEGMENTS = 0.1
_IDLE_SECONDS = 1


class ArchiveWriter:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._segments = Segments(node.config.settings.archive or str(node.data / "archive"))
        self._written: int | None = None
        self._turn = asyncio.Lock()

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_IDLE_SECONDS)
            while await persist(self._write_next, "archive_waiting"):
                pass

    async def reach(self, change: int) -> None:
        """Returns once the archive holds this change. Raises `TryAgain` while it cannot be written."""
        while self._written is None or self._written < change:
            await self._write_next()

    async def _write_next(self) -> bool:
        async with self._turn:
            if self._written is None:
                self._written = await self._segments.last_change()
            written = self._written
            lines = await self._node.stores.ask(LinesAfter(written), Lines)
            if lines.text:
                self._written = lines.last if await self._segments.add(written + 1, lines.last, lines.text) else None
            # Without a pause, a trickle of writes would make a file each.
            await asyncio.sleep(_SECONDS_BETWEEN_SEGMENTS)
            return bool(lines.text)
