"""Shares the store's one thread between long work and the calls that wait for it."""

import asyncio
import contextlib
from collections.abc import Generator, Iterator
from time import perf_counter

_SLICE_SECONDS = 0.001
_PAUSE_SECONDS = 0.003
_LULL_SECONDS = 0.025
_TURNS = 8
"""Of the event loop, to take a call from its socket to its next wait."""


async def in_slices(work: Generator[None, None, None]) -> None:
    """Runs `work` to its end, and returns without a pause after its last step. It gets a third of the time or more."""
    until = perf_counter() + _SLICE_SECONDS
    with contextlib.closing(work):
        for _ in work:
            if (paused := perf_counter()) > until:
                for _ in range(_TURNS):
                    await asyncio.sleep(0)
                    if (now := perf_counter()) > paused + _PAUSE_SECONDS:
                        break
                until = now + max(_SLICE_SECONDS, (now - paused) / 2)


class Questions:
    """Those that wait for a plugin, and will want the thread back in a moment."""

    def __init__(self) -> None:
        self._waiting = 0

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1

    async def lull(self) -> None:
        """For work that nobody waits for. Returns once there are none, or after a while all the same."""
        until = perf_counter() + _LULL_SECONDS
        while self._waiting and perf_counter() < until:
            await asyncio.sleep(_SLICE_SECONDS)
