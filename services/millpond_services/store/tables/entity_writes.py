"""The commands that change entities: an event's arrival, a request, an erasure, and the hierarchy's being switched."""

from itertools import islice
from typing import Literal

from msgspec.structs import replace

from millpond import times
from millpond.bus.commit import Command, Question
from millpond.errors import MillpondError
from millpond.wire.ingest import Status, Written
from millpond_services.graph import ids
from millpond_services.graph.facts import Facts
from millpond_services.graph.links import link
from millpond_services.graph.merging import EMPTY, Amendment, Entity, later, role_of
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import clearing, entities, entity_erasures, erasures, receipts, records
from millpond_services.store.tables.entities import row_of
from millpond_services.writes import Erase, Stamp, keyed_id

Verb = Literal["create", "merge", "add_triples", "remove_triples", "delete"]

_ARRANGE_AT_ONCE = 1000
_EMPTIED_SLOTS_KEPT = 1000


class Arrive(Command[int], frozen=True, gc=False):
    """Merges an event from a port. Yields how many triples it added."""

    stamp: Stamp
    entity: str
    facts: Facts
    hierarchy: bool
    text_lane: str | None = None


class ChangeEntity(Command[Written], frozen=True, gc=False):
    """A request. For `remove_triples` the facts' values are objects, and a slot with none loses all its values."""

    verb: Verb
    entity: str
    facts: Facts
    hierarchy: bool
    expected_version: int | None = None
    claim: receipts.Claim | None = None


class EraseEntities(Command[int], frozen=True):
    """With the records that ports keep of them. Yields how many there were."""

    entities: list[str]
    claim: receipts.Claim | None = None


class Arrange(Command[str], frozen=True):
    """Brings some entities from `start` on into the hierarchy, or out of it. Yields where to go on, if anywhere."""

    hierarchy: bool
    start: str


class Unarranged(Question[int], frozen=True):
    """How many entities were written under the other setting."""

    hierarchy: bool


def _save(txn: Txn, entity: str, old: Entity, new: Entity, at: int, hierarchy: bool) -> int | None:
    new.role = role_of(entity, hierarchy=hierarchy)
    added = entities.save(txn, entity, old, new, at)
    joined = new.live and new.role == "member" and not (old.live and old.role == "member")
    # A container cannot be deleted while it has members, so of new entities only a type's first can lack one.
    if joined and (old.live or entities.group_size(txn, "type", entity.rpartition(".")[0]) == 1):
        for container in ids.containers_of(entity).values():
            if entities.CONTAINERS.get(txn, container.encode()) is None:
                row = row_of(txn, container)
                entities.save(txn, container, row, replace(row, live=True, role="container"), at)
    return added


def arrive(txn: Txn, command: Arrive) -> int:
    old = row_of(txn, command.entity)
    if not later(command.stamp, old.cleared):
        entity_erasures.notice_late_event(txn, command.entity, command.stamp)
        return 0
    new = old.merged(command.stamp, command.facts)
    new.text_lane = old.text_lane or command.text_lane
    return _save(txn, command.entity, old, new, command.stamp.micros, command.hierarchy) or 0


def change(txn: Txn, command: ChangeEntity) -> Written:
    if command.claim and (earlier := receipts.earlier_answer(txn, command.claim)) and earlier.written:
        return earlier.written
    old = row_of(txn, command.entity)
    _check(txn, command, old)
    new = _changed(old, command, old.stamp_after_all(txn.now))
    added = _save(txn, command.entity, old, new, txn.now, command.hierarchy)
    status: Status = "unchanged" if added is None else "updated" if old.live else "created"
    written = Written(command.entity, status, new.version, "", times.iso(new.updated_at))
    if command.claim:
        receipts.remember_answer(txn, command.claim, written)
    return written


def _check(txn: Txn, command: ChangeEntity, row: Entity) -> None:
    entity, version = command.entity, row.version if row.live else 0
    if command.verb == "create" and row.live:
        raise MillpondError("conflict", f"`id` {entity} already names an entity; use `merge` to change it")
    if command.verb not in ("create", "merge") and not row.live:
        raise MillpondError("not_found", f"`id` {entity} names no entity; `create` or `merge` makes one")
    if command.expected_version not in (None, version):
        raise MillpondError(
            "conflict",
            f"`expected_version` is {command.expected_version} but the entity is at {version}; read it again",
        )
    if command.verb == "delete" and entity_erasures.has_members(txn, entity):
        raise MillpondError("conflict", f"`id` {entity} is a container that has members; delete those first")


def _changed(old: Entity, command: ChangeEntity, stamp: Stamp) -> Entity:
    if command.verb == "delete":
        return replace(old, slots={}, live=False, cleared=stamp)
    if command.verb in ("create", "merge"):
        return old.merged(stamp, command.facts)
    slots = old.slots.copy()
    for name, values in command.facts.items():
        slot = slots.get(name, EMPTY)
        if command.verb == "add_triples":
            slots[name] = slot.amended(Amendment(stamp, values, []))
        else:
            slots[name] = slot.amended(Amendment(stamp, [], values)) if values else slot.replaced(stamp, [])
    # An emptied slot stays to turn late events away, but an entity must not grow for ever.
    emptied = sorted((slot.latest.time, name) for name, slot in slots.items() if not slot.values)
    for _, name in emptied[:-_EMPTIED_SLOTS_KEPT]:
        del slots[name]
    return replace(old, slots=slots)


def erase(txn: Txn, command: EraseEntities) -> int:
    if command.claim and (earlier := receipts.earlier_answer(txn, command.claim)):
        return earlier.count
    count = 0
    # Members first, so that a container which they leave empty goes too.
    for entity in sorted(command.entities, key=ids.names_container):
        count += entity_erasures.wipe(txn, entity)
        row = row_of(txn, entity)
        if row.text_lane and (found := records.lookup(txn, keyed_id(row.text_lane, link(entity)))):
            # Another server's clock may have stamped the record.
            stamp = Stamp(max(row.cleared.time, found[1].stamp.time + 1), 0, 0)
            erasures.erase(txn, Erase([found[1].sr_id]), stamp)
    clearing.begin(txn, command.entities)
    if command.claim:
        receipts.remember_answer(txn, command.claim, None, count)
    return count


def arrange(txn: Txn, command: Arrange) -> str:
    found = [
        key.decode()
        for key, _ in islice(entities.ENTITIES.scan(txn, start=command.start.encode()), _ARRANGE_AT_ONCE + 1)
    ]
    for entity in found[:_ARRANGE_AT_ONCE]:
        if (row := row_of(txn, entity)).live:
            # A container that was never written to has no place outside the hierarchy.
            stays = command.hierarchy or row.role != "container" or bool(row.slots)
            _save(txn, entity, row, replace(row, live=stays), txn.now, command.hierarchy)
    return found[-1] if len(found) > _ARRANGE_AT_ONCE else ""


def unarranged(txn: Txn, question: Unarranged) -> int:
    return entities.live_count(txn, "plain") if question.hierarchy else entities.live_count(txn, "member", "container")


PART = Part(
    commands={Arrive: arrive, ChangeEntity: change, EraseEntities: erase, Arrange: arrange},
    questions={Unarranged: unarranged},
)
