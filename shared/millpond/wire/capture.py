"""`e_capture`, and `e_system`'s actions on captures."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from millpond import limits
from millpond.wire.common import InLanes, Lane, Name, Paged, Request, RequestId

PAYLOAD_BYTES = 32 * limits.MIB
REQUEST_BYTES = 44 * limits.MIB
"""Room for the largest payload in base64."""
METADATA_BYTES = 64 * 1024

SourceId = Annotated[str, Meta(pattern=r"^src_[0-9a-f]{32}$", max_length=36, description="A capture's id")]
SourceIds = Annotated[list[SourceId], Meta(max_length=limits.RECORDS_PER_REQUEST)]
Status = Literal["created", "updated", "unchanged"]
State = Literal["pending", "done", "failed", "deleted", "erased"]
Wait = Annotated[
    Literal["accepted", "stored", "searchable"],
    Meta(description="Reply once the payload is durable, once its records are, or once they have tags and vectors"),
]


class NewCapture(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source_type: Annotated[Name, Meta(description="Chooses the processor, such as `email` or `note`")] | None = None
    uri: Annotated[Name, Meta(description="Names the capture within its lane and source type")] | None = None
    payload: Annotated[Any, Meta(description="Text or JSON; at most 32 MiB")] = None
    encoding: Literal["base64", "utf-8", "utf8", "text"] | None = None
    metadata: dict[str, Any] | None = None
    lane: Lane | None = None
    deleted: Annotated[bool, Meta(description="Delete the capture's records; no `payload` is needed")] = False
    source_id: Annotated[SourceId, Meta(description="With `deleted`, instead of `source_type` and `uri`")] | None = None
    force: Annotated[bool, Meta(description="Take the payload even if it was erased from this lane")] = False


class Capture(NewCapture, frozen=True, kw_only=True):
    """One capture, or many under `captures`. Beside `captures`, `lane` is the lane of those that name none."""

    action: Literal["capture"] | None = None
    captures: list[NewCapture] | None = None
    wait: Wait = "accepted"
    request_id: RequestId | None = None


class Accepted(Struct, frozen=True, omit_defaults=True):
    source_id: str
    status: Status
    state: State | UnsetType = UNSET
    """Given after a `wait`, and for a payload that is left out because it was erased."""
    records: int | UnsetType = UNSET
    reason: str | UnsetType = UNSET
    degraded: list[str] = []


class ChosenCaptures(InLanes, frozen=True, kw_only=True):
    """All the captures that the call reaches, unless these fields narrow them."""

    source_ids: SourceIds | None = None
    source_type: Name | None = None
    state: State | None = None


class ListCaptures(Paged, frozen=True, kw_only=True):
    source_ids: SourceIds | None = None
    source_type: Name | None = None
    state: State | None = None


class CaptureEntry(Struct, frozen=True, kw_only=True):
    source_id: str
    lane: str
    source_type: str
    uri: str
    version: int
    bytes: int
    state: State
    records: int
    reason: str | None
    updated_at: str


class Captures(Struct, frozen=True, omit_defaults=True):
    captures: list[CaptureEntry]
    next_cursor: str | None = None


class Park(Request, frozen=True, kw_only=True):
    """A message that a source could not turn into a record."""

    source: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$", description="The source's name")]
    identity: Annotated[str, Meta(min_length=1, max_length=200, description="Keeps a repeat from being parked twice")]
    reason: Name
    message: str
