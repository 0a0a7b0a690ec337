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
from typing import Any, get_args

from millpond.errors import SetupError
from millpond.wire.plugins import Urgency

_NICENESS = 15

_Queue = queue.PriorityQueue[tuple[int, int, Callable[[], None]]]


def _thread_count() -> int:
    if not (given := os.environ.get("MILLPOND_ENCODER_THREADS", "").strip()):
        return os.process_cpu_count() or 1
    if not given.isdecimal() or not int(given):
        raise SetupError(f"MILLPOND_ENCODER_THREADS is {given!r}; set it to 1 or more, or leave it unset")
    return int(given)


class Workers:
    """Two threads for each core. One does bulk work, at a low priority so that the rest of the engine never waits for
    it. The other takes questions and express work, which so wait for no bulk batch either.
    """

    def __init__(self) -> None:
        prompt, bulk = _Queue(), _Queue()
        self._queues = {"question": prompt, "express": prompt, "main": bulk, "sweep": bulk}
        self._order = itertools.count()
        for _ in range(_thread_count()):
            threading.Thread(target=self._work, args=(prompt, 0), daemon=True).start()
            threading.Thread(target=self._work, args=(bulk, _NICENESS), daemon=True).start()

    @staticmethod
    def _work(jobs: _Queue, niceness: int) -> None:
        if niceness and sys.platform == "linux":
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), max(os.nice(0), niceness))
        while True:
            jobs.get()[2]()

    async def run[T](self, jobs: Sequence[Callable[[], T]], urgency: Urgency) -> list[T]:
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
            self._queues[urgency].put((get_args(Urgency).index(urgency), next(self._order), partial(perform, index)))
        await finished
        return results
