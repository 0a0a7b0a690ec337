"""Entities, and the indexes and counts that follow them. `entity_writes.py` has the commands that change them."""

from collections.abc import Iterator

from millpond.errors import too_large
from millpond.wire.entities import STATE_BYTES, TRIPLES
from millpond_services.graph import ids
from millpond_services.graph.facts import FIELD
from millpond_services.graph.merging import Entity
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import changes, counters, entity_edges

ENTITIES = Table("entities", Entity)
MEMBERS = Table("entity_ids", bytes)
"""The ids of live entities other than containers. A container's members are the range under its prefix."""
CONTAINERS = Table("container_ids", bytes)
LATEST = Table("entities_by_change", bytes)
"""Each entity's id under the number of its last change, and no earlier one: what the bucket follows."""
TEXTS_DUE = Table("entity_texts_due", bytes)
"""The ids of entities whose record may be out of date."""


def row_of(txn: Txn, entity: str) -> Entity:
    return ENTITIES.get(txn, entity.encode()) or Entity({})


def ids_under(txn: Txn, table: Table[bytes], prefix: str, start: str = "") -> Iterator[str]:
    return (key.decode() for key, _ in table.scan(txn, prefix.encode(), start.encode()))


def live_count(txn: Txn, *roles: str) -> int:
    return sum(counters.count(txn, "entities", role) for role in roles or ("plain", "member", "container"))


def group_counts(txn: Txn, level: str, prefix: str, start: str = "") -> Iterator[tuple[str, int]]:
    """As of the last commit, in order: the groups at that level that start with `prefix`, and their sizes."""
    under = f"entities_by_{level}\0".encode()
    rows = counters.COUNTERS.scan(txn, under + prefix.encode(), under + start.encode())
    return ((key[len(under) :].decode(), count) for key, count in rows)


def group_size(txn: Txn, level: str, group: str) -> int:
    return counters.count(txn, f"entities_by_{level}", group)


def save(
    txn: Txn, entity: str, old: Entity, new: Entity, at: int, *, restored: bool = False, erased: bool = False
) -> int | None:
    """Puts `new` in the place of `old`. Returns how many triples that added, or None if the state is the same.

    A different state is the next version and is announced, unless it is `restored` and brings its own numbers.
    An erasure is announced even if the entity was empty already. Raises `too_large` before it writes.
    """
    key = entity.encode()
    changed = [name for name, slot in new.slots.items() if slot.values != old.values(name)]
    changed += [name for name, slot in old.slots.items() if name not in new.slots and slot.values]
    moved = (old.live, old.role) != (new.live, new.role)
    if changed and not restored:
        _check_size(new)
    if new.text_lane and (changed or moved or new.text_lane != old.text_lane):
        TEXTS_DUE.put(txn, key, b"")
    if not (changed or moved or restored or erased):
        if new != old:
            ENTITIES.put(txn, key, new)
        return None
    added = 0
    for name in changed:
        before, after = old.values(name), new.values(name)
        if name[0] != FIELD:
            entity_edges.index(txn, entity, name, before, after)
            counters.add(txn, len(after) - len(before), "triples")
            added += len(set(after).difference(before))
    if moved:
        _enrol(txn, entity, old, -1)
        _enrol(txn, entity, new, 1)
    if not restored:
        new.version, new.updated_at = old.version + 1, max(at, old.updated_at)
        event_type = "entity_deleted" if not new.live else "entity_updated" if old.live else "entity_created"
        change = changes.Change("entity_erased" if erased else event_type, entity, None, new.version, new.updated_at)
        new.change = changes.announce(txn, change)
    if old.change:
        LATEST.delete(txn, old.change.to_bytes(8))
    LATEST.put(txn, new.change.to_bytes(8), key)
    ENTITIES.put(txn, key, new)
    return added


def _check_size(row: Entity) -> None:
    values = [value for slot in row.slots.values() for value in slot.values]
    if len(values) > TRIPLES and sum(1 for _ in row.triples()) > TRIPLES:
        raise too_large(f"`triples` would leave the entity with over {TRIPLES}; remove some, or split the entity")
    if len("".join(values).encode()) > STATE_BYTES:
        raise too_large(f"`triples` would make the entity larger than {STATE_BYTES} bytes; remove some, or split it")


def _enrol(txn: Txn, entity: str, row: Entity, amount: int) -> None:
    if not row.live:
        return
    counters.add(txn, amount, "entities", row.role)
    table = CONTAINERS if row.role == "container" else MEMBERS
    if amount > 0:
        table.put(txn, entity.encode(), b"")
    else:
        table.delete(txn, entity.encode())
    if table is MEMBERS:
        for level in reversed(ids.LEVELS):
            entity = entity.rpartition(".")[0]
            counters.add(txn, amount, f"entities_by_{level}", entity)


PART = Part([ENTITIES, MEMBERS, CONTAINERS, LATEST, TEXTS_DUE])
