"""What reading a file yields."""

from typing import Any

from msgspec import Struct


class Capture(Struct, frozen=True):
    """A payload for a processor. Reading the same file again gives the same `uri`, and no two of a file share one."""

    source_type: str
    uri: str
    payload: bytes
    metadata: dict[str, Any] = {}


class Row(Struct, frozen=True):
    """A record for `e_ingest`, which has still to check it."""

    record: dict[str, Any]
    line: int
    """From 1. In a JSON array, the element's position."""


class Skipped(Struct, frozen=True):
    """Left out on purpose; not a failure."""

    path: str
    reason: str


class Failed(Struct, frozen=True):
    """A file, or with `line` one part of it, that could not be read."""

    path: str
    reason: str
    line: int | None = None


Item = Capture | Row | Skipped | Failed


class BadFile(Exception):
    """The rest of a file cannot be read. The message names the reason."""


OVERSIZE = "oversize: over the 32 MiB that one capture may hold"
