"""What a processor is given, and what it may answer."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from millpond.wire.common import DEFAULT_LANE
from millpond.wire.ingest import NewRecord


class Captured(Struct, frozen=True):
    source_type: str
    uri: str
    payload: bytes
    """JSON arrives as its JSON bytes, and text as UTF-8."""
    metadata: dict[str, Any] = {}
    lane: str = DEFAULT_LANE
    timezone: str = "UTC"
    """Reads the times that name no zone."""


class Unreadable(Exception):
    """No retry will read this payload. The message names the reason, and never quotes the payload."""


type Processor = Callable[[Captured], Iterable[NewRecord]]
"""Pure, synchronous and deterministic. It may raise `Unreadable`, also while it is iterated.

The router gives each record its lane, key, source type, uri and source id, by position.
"""
