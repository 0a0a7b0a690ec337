"""Entities in the archive. The store keeps no earlier states, so a change is archived with the entity's latest."""

import msgspec
from msgspec import Raw, Struct

from millpond.wire.audit import Event
from millpond_services.graph.merging import NEVER, Entity, Role, Slot
from millpond_services.store.database import Txn
from millpond_services.store.part import Archived, Part
from millpond_services.store.tables import entities
from millpond_services.store.tables.entity_erasures import ERASED_ENTITIES
from millpond_services.writes import Stamp


class ArchivedEntity(Struct, frozen=True, omit_defaults=True):
    slots: dict[str, tuple[Stamp, list[Raw]]]
    """By predicate, its last write and its triples."""
    version: int
    updated_at: int
    role: Role = "plain"
    deleted: bool = False
    cleared: Stamp = NEVER
    text_lane: str | None = None


def _body(txn: Txn, event: Event) -> ArchivedEntity | None:
    row = entities.row_of(txn, event.entity_id or "")
    # An update that a later one has overtaken would only repeat that one's line.
    if event.event_type == "entity_updated" and row.change != event.seq:
        return None
    slots = {name: (slot.latest, [Raw(value) for value in slot.values]) for name, slot in row.slots.items()}
    return ArchivedEntity(slots, row.version, row.updated_at, row.role, not row.live, row.cleared, row.text_lane)


def _restore(txn: Txn, event: Event, body: Raw) -> None:
    kept = msgspec.json.decode(body, type=ArchivedEntity | None) if body else None
    if kept is None or event.entity_id is None:
        return
    slots = {name: Slot(stamp, [bytes(raw).decode() for raw in values]) for name, (stamp, values) in kept.slots.items()}
    new = Entity(
        slots, not kept.deleted, kept.role, kept.version, event.seq, kept.updated_at, kept.cleared, kept.text_lane
    )
    entities.save(txn, event.entity_id, entities.row_of(txn, event.entity_id), new, kept.updated_at, restored=True)
    if event.event_type == "entity_erased":
        ERASED_ENTITIES.put(txn, event.entity_id.encode(), kept.cleared)


PART = Part(archived={"entity": Archived(_body, _restore)})
