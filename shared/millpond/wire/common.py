"""What many operations share: lanes, paging, filters and the entry that describes a record."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from millpond import limits
from millpond.errors import Refusal, as_error, invalid, too_large
from millpond.wire import remedies

DEFAULT_LANE = "default"

SrId = Annotated[str, Meta(pattern=r"^sr_[0-9a-f]{32}$", max_length=35, description="A record's id")]
SrIds = Annotated[list[SrId], Meta(max_length=limits.RECORDS_PER_REQUEST)]
Lane = Annotated[str, Meta(min_length=1, description="Whose memory this is: any text up to 200 bytes")]
Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_BYTES)]
Time = Annotated[str, Meta(max_length=64, description="An ISO 8601 time or date")]
Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]
RequestId = Annotated[Name, Meta(description="Any unique text; sending the call again with it repeats nothing")]
Match = Annotated[
    list[Annotated[str, Meta(min_length=1, max_length=limits.PROPERTY_BYTES)]],
    Meta(max_length=limits.MATCH_TERMS, description="Terms to match: `label:value` properties, words or tags"),
]


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    action: str | None = None


class InLanes(Request, frozen=True, kw_only=True):
    lane: Lane | None = None
    lanes: Annotated[list[Lane], Meta(min_length=1, max_length=1000)] | None = None


class Paged(InLanes, frozen=True, kw_only=True):
    page_size: Annotated[int, Meta(ge=1, le=limits.PAGE_SIZE)] = 20
    cursor: Annotated[str, Meta(description="The `next_cursor` of the page before")] | None = None


class Filtered(Paged, frozen=True, kw_only=True):
    match: Match = []
    thread: Name | None = None
    source_type: Name | None = None


class OneRecord(InLanes, frozen=True, kw_only=True):
    sr_id: SrId


class Span(Struct, frozen=True):
    """A stretch of time that a text mentions; `end` is excluded."""

    text: str
    start: str
    end: str
    grain: str


class Window(Struct, frozen=True):
    """The bounds a query used; `end` is excluded, and null means open."""

    start: str | None
    end: str | None
    timezone: str
    text: str | UnsetType = UNSET


class Entry(Struct, kw_only=True):
    """A record in an answer. Which of the optional fields it carries depends on the operation."""

    sr_id: str
    key: str | None
    lane: str
    version: int
    properties: list[str]
    thread: str | None
    source_type: str
    ingested_at: str
    occurred_at: str | None
    updated_at: str | UnsetType = UNSET
    uri: str | UnsetType = UNSET
    source_id: str | UnsetType = UNSET
    supersedes: list[str] | UnsetType = UNSET
    superseded_by: str | UnsetType = UNSET
    content: str | UnsetType = UNSET
    content_hash: str | UnsetType = UNSET
    excerpt: str | UnsetType = UNSET
    truncated: bool | UnsetType = UNSET
    score: float | UnsetType = UNSET
    explain: dict[str, float] | UnsetType = UNSET
    shared: list[str] | UnsetType = UNSET
    content_time: str | UnsetType = UNSET


class Page(Struct, kw_only=True, omit_defaults=True):
    srs: list[Entry]
    next_cursor: str | None = None
    degraded: list[str] = []
    window: Window | None = None


def decode[T](body: bytes | msgspec.Raw, kind: type[T]) -> T:
    """JSON as `kind`, or an `invalid` refusal that names the field."""
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise invalid(remedies.for_mismatch(str(error), kind)) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise invalid(remedies.for_malformed(bytes(body), error)) from None


def raise_refusal(reply: bytes) -> bytes:
    """Returns an operation's answer, unless it is a refusal."""
    if reply.startswith(b'{"error":'):
        raise as_error(msgspec.json.decode(reply, type=Refusal).error)
    return reply


def check_request_size(size: int, limit: int = limits.REQUEST_BYTES) -> None:
    if size > limit:
        raise too_large(f"the request is over the limit of {limit} bytes; send it in smaller parts")


def check_lane(lane: str) -> str:
    if len(lane.encode()) > limits.LANE_BYTES:
        raise invalid(f"`lane` is longer than {limits.LANE_BYTES} bytes; use a shorter name")
    return lane
