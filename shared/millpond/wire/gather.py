"""`e_gather` and `e_timeline`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from millpond import limits
from millpond.wire.common import Filtered, Name, SrId, Time, Window

Query = Annotated[str, Meta(min_length=1, max_length=limits.QUERY_CHARS, description="A question or some words")]
Order = Literal["ingest_time_desc", "ingest_time_asc", "content_time_desc", "content_time_asc"]
TimeField = Literal["mentioned", "occurred", "either"]


class Bounded(Filtered, frozen=True, kw_only=True):
    start_date: Time | None = None
    end_date: Annotated[Time, Meta(description="A date includes that whole day")] | None = None
    timezone: Annotated[Name, Meta(description="Reads times that name no zone")] | None = None
    now: Annotated[Time, Meta(description="What relative dates in `query` count from")] | None = None


class Find(Bounded, frozen=True, kw_only=True):
    query: Query
    prefer_recent: bool = False
    rerank: Annotated[bool, Meta(description="Add a cross-encoder's judgement: slower, and misses less")] = False
    explain: Annotated[bool, Meta(description="Show each signal's part of the score")] = False
    include_superseded: bool = False


class Context(Find, frozen=True, kw_only=True):
    max_tokens: Annotated[int, Meta(ge=1, le=200_000)] = 2000


class Traverse(Bounded, frozen=True, kw_only=True):
    sr_id: SrId


class Group(Bounded, frozen=True, kw_only=True):
    by: Annotated[Name, Meta(description="A property label, or `thread`, `source_type` or `lane`")]


class Timeline(Bounded, frozen=True, kw_only=True):
    query: Query | None = None
    order_by: Order = "ingest_time_desc"
    time_field: TimeField = "either"


class TimelineFind(Timeline, frozen=True, kw_only=True):
    query: Query
    include_superseded: bool = False


class TimelineTraverse(Timeline, frozen=True, kw_only=True):
    sr_id: SrId


class ContextBlock(Struct, frozen=True, kw_only=True, omit_defaults=True):
    text: str
    tokens: int
    tokenizer: str
    sr_ids: list[str]
    degraded: list[str] = []
    window: Window | None = None


class Total(Struct, frozen=True):
    total: int


class GroupCount(Struct, frozen=True):
    value: str
    count: int


class Groups(Struct, frozen=True, omit_defaults=True):
    groups: list[GroupCount]
    next_cursor: str | None = None
