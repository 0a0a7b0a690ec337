"""Keeps a store out of the queue groups while it could only make callers wait."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from millpond.logs import log

_LOOK_SECONDS = 0.25


class Duty:
    def __init__(
        self, jobs: Sequence[Callable[[], Coroutine[Any, Any, None]]], excuse: Callable[[], str | None]
    ) -> None:
        """Each job answers calls until it is cancelled, and then finishes those in hand."""
        self._jobs = jobs
        self._excuse = excuse
        self._leaving = asyncio.Event()
        self._left = asyncio.Event()

    async def run(self) -> None:
        try:
            while await self._while(excused=True):
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(job()) for job in self._jobs]
                    if await self._while(excused=False):
                        log.warning("store_standing_aside", reason=self._excuse())
                    for task in tasks:
                        task.cancel()
        finally:
            self._left.set()

    async def _while(self, *, excused: bool) -> bool:
        """False if the store is leaving for good."""
        leaving = asyncio.ensure_future(self._leaving.wait())
        try:
            while bool(self._excuse()) == excused and not leaving.done():
                await asyncio.wait([leaving], timeout=_LOOK_SECONDS)
        finally:
            leaving.cancel()
        return not self._leaving.is_set()

    async def leave(self) -> None:
        """Takes no more calls, and returns once those in hand are answered or given up."""
        self._leaving.set()
        await self._left.wait()
