"""Before Python 3.12, `asyncio.wait_for` drops a cancellation that comes together with its result. nats-py uses it."""

import asyncio
import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def keeping_cancellation() -> Iterator[None]:
    """A task that was cancelled within the block leaves it by `CancelledError`."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError
