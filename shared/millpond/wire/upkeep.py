"""`e_system`'s `erase` and `backup`, and what `status` says of erasure and the archive."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from millpond import limits
from millpond.wire.common import InLanes, Request
from millpond.wire.ingest import Selection


class Erase(Selection, frozen=True, kw_only=True):
    """Either `sr_ids` (or `keys`), or `lane` with `all: true`."""

    wait: Annotated[bool, Meta(description="Answer only when the bytes have left the engine's files")] = False


class FindErased(InLanes, frozen=True, kw_only=True):
    rows: Annotated[
        list[tuple[str, str]],
        Meta(max_length=limits.RECORDS_PER_REQUEST, description="Pairs of a `key` and the SHA-256 of a content"),
    ]


class Erased(Struct, frozen=True):
    erased: list[bool]
    """For each row in order."""


class ErasureStatus(Struct, frozen=True, omit_defaults=True):
    state: Literal["running", "done"]
    asked_at: str
    step: str | None = None
    """What is being cleared, or waited for."""
    cleared_at: str | None = None


class ArchiveStatus(Struct, frozen=True, omit_defaults=True):
    problem: str


class Backup(Request, frozen=True, kw_only=True):
    cursor: (
        Annotated[str, Meta(pattern="^[0-9a-f]{32}$", max_length=32, description="The last `next_cursor`")] | None
    ) = None


class BackupPiece(Struct, frozen=True, omit_defaults=True):
    data: bytes
    """The next bytes of the backup file."""
    next_cursor: str | None = None


class Mended(Struct, frozen=True):
    mended: list[str]
    """What was wrong with each segment that was written again."""
