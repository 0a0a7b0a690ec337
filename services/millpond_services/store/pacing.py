"""Shares the store's one thread between long work and the calls that wait for it."""

import asyncio
import contextlib
from collections.abc import Generator
from time import perf_counter

_SLICE_SECONDS = 0.001
_PAUSE_SECONDS = 0.003
_IDLE_TURN_SECONDS = 20e-6


async def in_slices(work: Generator[None]) -> None:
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
