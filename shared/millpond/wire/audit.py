"""`e_audit`, `e_timeline`'s `changes`, and the event feed."""

from typing import Annotated

from msgspec import Meta, Struct

from millpond.wire.common import Entry, Name, Paged, SrId, Time
from millpond.wire.gather import Timeline


class Trace(Paged, frozen=True, kw_only=True):
    sr_id: SrId


class ListEvents(Paged, frozen=True, kw_only=True):
    since_seq: Annotated[int, Meta(ge=0, le=2**62, description="List the changes after the one with this `seq`")] = 0
    event_type: Name | None = None


class Changes(Timeline, frozen=True, kw_only=True):
    since: Annotated[Time, Meta(description="An ISO 8601 time, or a date for the start of that day")] | None = None


class ChangedEntry(Entry, kw_only=True):
    """A record and its latest change. A deleted one has no excerpt and no properties."""

    event_type: str
    changed_at: str
    deleted: bool


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One committed change. It names what changed and holds no text."""

    seq: int
    event_type: str
    at: str
    sr_id: str | None = None
    source_id: str | None = None
    entity_id: str | None = None
    lane: str | None = None
    version: int | None = None


class Events(Struct, frozen=True, omit_defaults=True):
    events: list[Event]
    next_cursor: str | None = None


class VersionEvent(Event, frozen=True, kw_only=True, omit_defaults=True):
    """In a history, a change that made a version comes with that version."""

    content: str | None = None
    content_hash: str | None = None
    properties: list[str] | None = None
    occurred_at: str | None = None
    thread: str | None = None
    note: str | None = None


class History(Struct, frozen=True, omit_defaults=True):
    events: list[VersionEvent]
    next_cursor: str | None = None
