"""Tells the followers of the store when to look at it."""

import asyncio
import contextlib

LOOK_SECONDS = 1


class Signal:
    def __init__(self) -> None:
        self._raised = asyncio.Event()

    def give(self) -> None:
        self._raised.set()

    async def wait(self) -> bool:
        """Whether the signal came. Returns after a second anyway, for changes that gave none."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                await self._raised.wait()
        given = self._raised.is_set()
        self._raised.clear()
        return given
