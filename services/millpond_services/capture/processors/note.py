"""The `note` source type."""

from collections.abc import Iterator

from millpond.passages import cut, passage_ends
from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured, Unreadable


def process(captured: Captured) -> Iterator[NewRecord]:
    try:
        text = captured.payload.decode()
    except UnicodeDecodeError:
        raise Unreadable("corrupt: not UTF-8 text") from None
    yield from (NewRecord(content=part) for part in cut(text, passage_ends(text, 4000)) if part.strip())
