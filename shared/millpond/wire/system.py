"""`e_system`: how the pipeline is doing, and its repair."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from millpond.wire.common import InLanes, Name, Number, Span, SrId, SrIds

State = Literal["done", "pending", "skipped", "failed"]


class ComponentStatus(Struct):
    done: int = 0
    pending: int = 0
    skipped: int = 0
    failed: int = 0


class PluginStatus(Struct, frozen=True):
    type: str
    version: str
    optional: bool
    state: Literal["up", "down", "unused"]
    """`unused`: registered, but the profile does not call it."""


class EngineStatus(Struct, frozen=True, kw_only=True):
    records: int
    pending: int
    failed: int
    """Records that a component failed, and parked events."""
    waiting: int
    """Records that skipped a plugin and wait for a sweep."""
    parked: int
    profile: str
    components: dict[str, ComponentStatus]
    plugins: dict[str, PluginStatus]
    details: dict[str, object]
    """What other parts of the engine report, by name."""


class Inspection(Struct, frozen=True, kw_only=True):
    sr_id: str
    lane: str
    version: int
    tags: list[str]
    spans: list[Span]
    components: dict[str, State]
    reasons: dict[str, str]
    """Why each skipped or failed component is so."""


class Failure(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A failed record (`sr_id`), a capture (`source_id`), or an event that was parked (`parked`)."""

    component: str
    reason: str
    at: str
    sr_id: str | None = None
    lane: str | None = None
    source_id: str | None = None
    uri: str | None = None
    parked: int | None = None


class Failures(Struct, frozen=True, omit_defaults=True):
    failures: list[Failure]
    next_cursor: str | None = None


class Rederive(InLanes, frozen=True, kw_only=True):
    """Without `sr_ids` or a lane, start a sweep now. With them, derive those records' tags and vectors afresh."""

    sr_ids: SrIds | None = None
    sr_id: Annotated[SrId, Meta(description="One record, in place of `sr_ids`")] | None = None

    @property
    def records(self) -> list[str] | None:
        return [*(self.sr_ids or ()), self.sr_id] if self.sr_id else self.sr_ids


ParkedIds = Annotated[list[Number], Meta(max_length=1000, description="The `parked` numbers that `failures` lists")]


class Retry(Rederive, frozen=True, kw_only=True):
    """Without `sr_ids`, `source_ids` or `parked`, retry everything that failed."""

    source_ids: Annotated[list[Name], Meta(max_length=1000)] | None = None
    parked: ParkedIds | None = None


class Discard(InLanes, frozen=True, kw_only=True):
    parked: ParkedIds


class Count(Struct, frozen=True):
    count: int


class LaneCount(Struct, frozen=True):
    lane: str
    records: int


class Lanes(Struct, frozen=True, omit_defaults=True):
    lanes: list[LaneCount]
    next_cursor: str | None = None
