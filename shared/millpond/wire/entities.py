"""`e_entity`, the events on entity ports, and the states in the bucket."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct

from millpond import limits
from millpond.wire.common import Entry, Paged, Request, RequestId, Time

ID_BYTES = 256
TRIPLES = 10_000
"""In one entity."""
STATE_BYTES = limits.MIB
NESTING = 32
DEPTH = 8

EntityId = Annotated[str, Meta(description="Six dot-separated parts: org.platform.domain.system.type.instance")]
EntityIds = Annotated[list[EntityId], Meta(max_length=limits.PAGE_SIZE)]
Predicate = Annotated[str, Meta(min_length=1, max_length=256, description="What is said, such as `sensor.reading`")]
Prefix = Annotated[
    str,
    Meta(max_length=300, description="Whole leading parts of an id, such as `acme.ops`; end with * for any beginning"),
]
Level = Literal["org", "platform", "domain", "system", "type"]


class Triple(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    subject: Annotated[EntityId, Meta(description="Whom it is about, if not the entity itself")] | None = None
    predicate: Predicate
    object: Annotated[Any, Meta(description="Any JSON value; an entity id makes an edge")]
    source: str | None = None
    timestamp: Time | int | float | None = None
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None


class TriplePattern(Triple, frozen=True, kw_only=True):
    """Matches by subject, predicate and object alone."""

    object: Annotated[Any, Meta(description="Leave it out for every value of the predicate")] = UNSET


Triples = Annotated[list[Triple], Meta(max_length=TRIPLES)]


class State(Struct, frozen=True):
    id: str
    triples: list[Triple]
    version: int
    message_type: Any
    storage_ref: Any
    updated_at: str


class EntityEvent(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, gc=False):
    """A state is an event too; its `version` and `updated_at` are the store's to set."""

    id: EntityId | None = None
    entity_id: EntityId | None = None
    triples: Triples
    message_type: Any = None
    storage_ref: Any = None
    version: int | None = None
    updated_at: str | None = None


class EntityWrite(Request, frozen=True, kw_only=True):
    id: EntityId | None = None
    entity_id: Annotated[EntityId, Meta(description="Another name for `id`")] | None = None
    expected_version: (
        Annotated[int, Meta(ge=0, lt=2**62, description="Refuse unless the entity is at it; 0 if absent")] | None
    ) = None
    request_id: RequestId | None = None


class AddTriples(EntityWrite, frozen=True, kw_only=True):
    triples: Triples


class PutEntity(EntityWrite, frozen=True, kw_only=True):
    triples: Triples = []
    message_type: Any = None
    storage_ref: Any = None


class RemoveTriples(EntityWrite, frozen=True, kw_only=True):
    triples: Annotated[list[TriplePattern], Meta(max_length=TRIPLES)] = []
    predicates: Annotated[list[Predicate], Meta(max_length=TRIPLES, description="Remove all their values")] = []


class EntityWritten(Struct, frozen=True):
    id: str
    status: Literal["created", "updated", "unchanged", "deleted"]
    version: int
    updated_at: str


class ReadEntities(Request, frozen=True, kw_only=True):
    ids: EntityIds | None = None
    id: EntityId | None = None


class EraseEntities(ReadEntities, frozen=True, kw_only=True):
    wait: Annotated[bool, Meta(description="Answer only when the bytes have left the engine's files")] = False
    request_id: RequestId | None = None


class Entities(Struct, frozen=True):
    entities: list[State]
    not_found: list[str]


class EntityPaged(Paged, frozen=True, kw_only=True):
    lane: Annotated[None, Meta(description="Entities belong to no lane")] = None
    lanes: None = None


class ListEntities(EntityPaged, frozen=True, kw_only=True):
    prefix: Prefix = ""
    include_containers: bool = False


class EntityPage(Struct, frozen=True, omit_defaults=True):
    entities: list[State]
    next_cursor: str | None = None


class CountEntities(EntityPaged, frozen=True, kw_only=True):
    by: Level = "type"
    prefix: Prefix = ""


class EntityCount(Struct, frozen=True):
    value: str
    count: int


class EntityCounts(Struct, frozen=True, omit_defaults=True):
    by: Level
    total: int
    """Of all entities under the prefix, containers left out."""
    groups: list[EntityCount]
    next_cursor: str | None = None


class Neighbors(Paged, frozen=True, kw_only=True):
    """`lane` or `lanes` says where linked records may lie; without them, anywhere."""

    id: Annotated[str, Meta(description="An entity's id, or a record's")]
    direction: Literal["both", "out", "in", "outgoing", "incoming"] = "both"
    depth: Annotated[int, Meta(ge=1, le=DEPTH)] = 1
    predicates: (
        Annotated[list[Predicate], Meta(min_length=1, max_length=256, description="Follow only these")] | None
    ) = None
    hierarchy: Annotated[bool, Meta(description="Follow the edges to containers, members and siblings")] = True


class Edge(Struct, frozen=True, gc=False):
    subject: str
    predicate: str
    object: str


class Neighbor(Struct, frozen=True, gc=False):
    """With the first edge that reaches it from `via`, which is one step nearer."""

    id: str
    kind: Literal["entity", "container", "record", "missing"]
    """`missing`: an edge names it, and it has no state."""
    depth: int
    via: str
    predicate: str
    direction: Literal["out", "in"]


class Neighborhood(Struct, frozen=True, omit_defaults=True):
    id: str
    neighbors: list[Neighbor]
    edges: list[Edge]
    """Those that reach this page's neighbours from one step nearer."""
    srs: list[Entry]
    """The records among this page's neighbours."""
    next_cursor: str | None = None


class ParkedEvent(Struct, frozen=True):
    id: str | None
    """What the event gave as its entity's id, if that could be read."""
    reason: str
    subject: str
    at: str
    parked: int
    event: str
    """Its first 1,000 bytes."""


class ParkedEvents(Struct, frozen=True, omit_defaults=True):
    total: int
    failures: list[ParkedEvent]
    next_cursor: str | None = None


class RetryEvents(Request, frozen=True, kw_only=True):
    ids: Annotated[EntityIds, Meta(description="Only the events of these entities")] | None = None
