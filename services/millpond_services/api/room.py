"""Bounds the memory that large requests hold."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from millpond.errors import TryAgain


class Room:
    """For so many bytes at once, given out in the order of asking."""

    def __init__(self, size: int, turn_seconds: float) -> None:
        self._free = size
        self._turn_seconds = turn_seconds
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @contextlib.asynccontextmanager
    async def taken(self, size: int) -> AsyncIterator[None]:
        """Refuses with `overloaded` if its turn does not come."""
        try:
            async with asyncio.timeout(self._turn_seconds), self._queue:
                while size > self._free:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise TryAgain("other large requests are in progress; send this one later", "overloaded") from None
        self._free -= size
        try:
            yield
        finally:
            self._free += size
            self._freed.set()
