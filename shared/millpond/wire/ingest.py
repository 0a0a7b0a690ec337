"""`e_ingest`, `e_update`, and the choice of records to delete or erase."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from millpond.errors import Refusal
from millpond.wire.common import InLanes, Lane, Name, OneRecord, Request, RequestId, SrIds, Time

Status = Literal["created", "updated", "unchanged", "overtaken"]
Wait = Annotated[
    Literal["stored", "searchable"],
    Meta(description="Reply once the record is durable and found by its words, or once tags and vectors are in too"),
]
Content = Annotated[str, Meta(description="The text, kept exactly; at most 1 MiB")]
Properties = Annotated[list[str], Meta(description="`label:value` strings; at most 256")]


class NewRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    content: Content
    properties: Properties | None = None
    lane: Lane | None = None
    key: Annotated[Name, Meta(description="Your own name for the record; the same key updates it")] | None = None
    occurred_at: Annotated[Time, Meta(description="When it was said or written (ISO 8601)")] | None = None
    thread: Annotated[Name, Meta(description="Records with the same thread are neighbours")] | None = None
    source_type: Name | None = None
    supersedes: Annotated[SrIds, Meta(description="Ids of records that this one replaces")] | None = None


class Ingest(Request, frozen=True, kw_only=True):
    """One record, or many under `records`. Beside `records`, `lane` is the lane of those that name none."""

    content: Content | None = None
    properties: Properties | None = None
    lane: Lane | None = None
    key: Name | None = None
    occurred_at: Time | None = None
    thread: Name | None = None
    source_type: Name | None = None
    supersedes: SrIds | None = None
    records: list[NewRecord] | None = None
    unless_erased: Annotated[bool, Meta(description="Leave out a record whose key and content were erased")] = False
    wait: Wait = "stored"
    request_id: RequestId | None = None


class Editing(OneRecord, frozen=True, kw_only=True):
    """What every call that edits a record takes."""

    expected_version: Annotated[int, Meta(ge=0, le=2**62, description="Refuse any other version")] | None = None
    note: Annotated[Name, Meta(description="Why; kept in the record's history")] | None = None
    wait: Wait = "stored"
    request_id: RequestId | None = None


class Update(Editing, frozen=True, kw_only=True):
    content: Content | None = None
    properties: Annotated[list[str], Meta(description="Replaces the values of these labels only")] | None = None


class Selection(InLanes, frozen=True, kw_only=True):
    """Either `sr_ids` (or `keys`), or `lane` with `all: true`."""

    sr_ids: SrIds | None = None
    keys: Annotated[list[Name], Meta(max_length=1000)] | None = None
    all: Annotated[bool, Meta(description="Every record of `lane`")] = False
    request_id: RequestId | None = None


class Written(Struct, frozen=True, omit_defaults=True):
    sr_id: str
    status: Status
    version: int
    content_hash: str
    ingested_at: str
    degraded: list[str] = []
    """With `wait: searchable`, the plugins whose part is still missing."""


class WrittenBatch(Struct, frozen=True):
    results: Annotated[list[object], Meta(description="For each record in order, its result or its error")]


Outcome = Written | Refusal
