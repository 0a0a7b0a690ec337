"""Shares the store's one thread between long work and the calls that wait for it."""

import asyncio
import contextlib
from collections.abc import Generator, Iterator
from time import perf_counter

_SLICE_SECONDS = 0.001
_PAUSE_SECONDS = 0.003
_LULL_SECONDS = 0.025
_IDLE_TURN_SECONDS = 20e-6


async def in_slices(work: Generator[None, None, None]) -> None:
    """Runs `work` to its end, and returns without a pause after its last step. It gets a third of the time or more."""
    until = perf_counter() + _SLICE_SECONDS
    with contextlib.closing(work):
        for _ in work:
            if (paused := perf_counter()) > until:
                resumed = await _let_others_run(paused)
                until = resumed + max(_SLICE_SECONDS, (resumed - paused) / 2)


async def _let_others_run(paused: float) -> float:
    """Turns the event loop until nothing else wants it, or for a moment at most. Returns the time."""
    now, idle_turns = paused, 0
    while idle_turns < 2 and now < paused + _PAUSE_SECONDS:
        await asyncio.sleep(0)
        before, now = now, perf_counter()
        idle_turns = idle_turns + 1 if now - before < _IDLE_TURN_SECONDS else 0
    return now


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
