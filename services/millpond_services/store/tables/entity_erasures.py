"""Erases an entity's triples, and keeps the tombstone by which a late event is known to hold erased text."""

from msgspec.structs import replace

from millpond_services.graph import ids
from millpond_services.graph.merging import later
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import clearing, entities, fences
from millpond_services.store.tables.linking_lanes import LABEL
from millpond_services.store.tables.records import Record
from millpond_services.writes import Stamp

ERASED_ENTITIES = Table("erased_entities", Stamp)


def source_of(txn: Txn, record: Record) -> str | None:
    """The entity whose text a `searchable` port keeps in this record."""
    label, _, entity = (record.key or "").partition(":")
    is_kept = label == LABEL and ids.is_entity_id(entity) and entities.row_of(txn, entity).text_lane == record.lane
    return entity if is_kept else None


def wipe(txn: Txn, entity: str) -> bool:
    """Returns whether there was anything to erase. The caller begins the clearing."""
    old, key = entities.row_of(txn, entity), entity.encode()
    held = bool(old.slots) or (old.version > 0 and ERASED_ENTITIES.get(txn, key) != old.cleared)
    new = replace(old, slots={}, live=old.live and has_members(txn, entity), cleared=old.stamp_after_all(txn.now))
    ERASED_ENTITIES.put(txn, key, new.cleared)
    entities.save(txn, entity, old, new, txn.now, erased=held)
    fences.advance(txn, entity, erased=True)
    return held


def has_members(txn: Txn, entity: str) -> bool:
    if entities.row_of(txn, entity).role != "container":
        return False
    level = ids.level_of(entity)
    return bool(entities.group_size(txn, level, ids.group_of(entity, level)))


def notice_late_event(txn: Txn, entity: str, stamp: Stamp) -> None:
    """One from before the erasure is dropped, but the log holds it now."""
    if (erased := ERASED_ENTITIES.get(txn, entity.encode())) and not later(stamp, erased):
        clearing.begin(txn)


def _erase_record(txn: Txn, _place: bytes, record: Record) -> None:
    if entity := source_of(txn, record):
        fences.advance(txn, entity, erased=True)


PART = Part([ERASED_ENTITIES], erase_record=_erase_record)
