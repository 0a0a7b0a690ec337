"""Threads that run the model, most urgent work first."""

import asyncio
import contextlib
import itertools
import os
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, get_args

from millpond.wire.plugins import Urgency

T = TypeVar("T")

_NICENESS = 10


class Workers:
    """One thread for each core, at a low priority so that the rest of the engine never waits for bulk work."""

    def __init__(self) -> None:
        self._queue: queue.PriorityQueue[tuple[int, int, Callable[[], None]]] = queue.PriorityQueue()
        self._order = itertools.count()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        for _ in range(int(os.environ.get("MILLPOND_ENCODER_THREADS") or cores)):
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        if sys.platform == "linux":
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), max(os.nice(0), _NICENESS))
        while True:
            self._queue.get()[2]()

    async def run(self, jobs: Sequence[Callable[[], T]], urgency: Urgency) -> list[T]:
        if not jobs:
            return []
        loop = asyncio.get_running_loop()
        finished: asyncio.Future[None] = loop.create_future()
        results: list[Any] = [None] * len(jobs)
        done = itertools.count(1)

        def end(error: Exception | None) -> None:
            if not finished.done():
                finished.set_exception(error) if error else finished.set_result(None)

        def perform(index: int) -> None:
            error = None
            try:
                if not finished.done():
                    results[index] = jobs[index]()
            except Exception as raised:
                error = raised
            if next(done) == len(jobs) or error:
                with contextlib.suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(end, error)

        for index in range(len(jobs)):
            self._queue.put((get_args(Urgency).index(urgency), next(self._order), partial(perform, index)))
        await finished
        return results
