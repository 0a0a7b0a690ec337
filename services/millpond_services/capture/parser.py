"""The process in which processors run. It answers each capture on standard input, and ends with that input."""

import contextlib
import os
import resource
import sys
import traceback
from functools import cache

import msgspec
from msgspec import Struct

from millpond.config.sources import installed
from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured, Processor, Unreadable

LENGTH_BYTES = 4
MEMORY_BYTES = 1024**3
"""Enough for the largest page, DOCX or JSON. A native parser that reaches it ends the process."""


class Parsed(Struct, frozen=True):
    records: list[NewRecord] = []
    failure: str = ""
    frames: list[str] = []
    """Where a processor crashed. The exception's message is left out, since it may quote the payload."""


def framed(message: object) -> bytes:
    data = msgspec.msgpack.encode(message)
    return len(data).to_bytes(LENGTH_BYTES) + data


@cache
def _processor(source_type: str) -> Processor:
    if (entry := installed("processors").get(source_type)) is None:
        raise Unreadable(f"no processor for `{source_type}` is installed where the router runs; install it and retry")
    processor: Processor = entry.load()
    return processor


def _answer(captured: Captured) -> bytes:
    try:
        return framed(Parsed(list(_processor(captured.source_type)(captured))))
    except Unreadable as error:
        return framed(Parsed(failure=str(error) or "the payload cannot be read"))
    except MemoryError:
        return framed(Parsed(failure=f"reading it takes more than {MEMORY_BYTES >> 30} GiB of memory"))
    except Exception as error:
        frames = [
            f"{each.filename}:{each.lineno} {each.name}" for each in traceback.extract_tb(error.__traceback__, -20)
        ]
        crash = f"the {captured.source_type} processor crashed ({type(error).__name__}); the engine's log has the place"
        return framed(Parsed(failure=crash, frames=frames))


def main() -> None:
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    # A core file would hold the payload, out of erasure's reach.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What a processor prints must not mix with the answers.
        while length := sys.stdin.buffer.read(LENGTH_BYTES):
            answers.write(_answer(msgspec.msgpack.decode(sys.stdin.buffer.read(int.from_bytes(length)), type=Captured)))
            answers.flush()


if __name__ == "__main__":
    main()
