"""Gets erased text out of the broker's queues, and loses nothing else that they hold.

JetStream frees a file only once every message in it has gone. So a queue is clear when it has been empty, or when it
has moved on to a new file and everything before that has been acknowledged.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from millpond import limits
from millpond.bus import streams
from millpond.bus.broker import Broker, Stream, StreamState
from millpond_services.store.parked_clearing import clear_parked

FILE_FILLER = 8 * limits.MIB + 1
"""More than the broker puts in one file."""
_LOOK_SECONDS = 0.05


async def clear_queues(broker: Broker, subjects: set[str]) -> None:
    """`subjects` are ids and `lane_subject`s. Waits for `validate` and `persist` to get through what is queued now."""
    await clear_parked(broker, subjects)
    await flush_queue(broker, streams.intake(broker.settings), "intake.filler")
    await flush_queue(broker, streams.VALIDATED, "validated.filler")
    await clear_parked(broker, subjects)


async def flush_queue(broker: Broker, stream: Stream, unread_subject: str) -> None:
    """Returns once no file of this work queue holds a message that it held before the call."""
    name, subject = broker.stream_name(stream), broker.subject(unread_subject)
    await flush_named(broker, name, subject, stream.max_bytes, partial(broker.state, stream))


async def flush_named(
    broker: Broker, name: str, subject: str, max_bytes: int, look: Callable[[], Awaitable[StreamState | None]]
) -> None:
    """The same by full names, for a stream that may not exist."""
    boundary = None
    while (state := await look()) and state.messages and (boundary is None or state.first_seq <= boundary):
        # A queue with no room for the filler is left to run empty.
        if boundary is None and state.bytes + 2 * FILE_FILLER < max_bytes:
            boundary = await broker.store(subject, bytes(FILE_FILLER), 10)
        # Also one that a crash, or another store, left behind.
        while found := await broker.find(f"STREAM.MSG.GET.{name}", {"last_by_subj": subject}):
            await broker.api(f"STREAM.MSG.DELETE.{name}", {"seq": found["message"]["seq"], "no_erase": True}, 10)
        await asyncio.sleep(_LOOK_SECONDS)
