"""`e_audit` and the event feed."""

from msgspec import Struct

from millpond.wire.common import Paged, SrId


class Trace(Paged, frozen=True, kw_only=True):
    sr_id: SrId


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
