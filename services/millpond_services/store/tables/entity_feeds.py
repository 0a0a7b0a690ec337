"""What `graph-ingest` asks of the store to keep the bucket and the entities' records up to date."""

from hashlib import sha256
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from millpond import limits
from millpond.bus.commit import Command, Question
from millpond_services.graph.links import link
from millpond_services.graph.merging import state_of, text_of
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import changes, entities, erasures, fences, records
from millpond_services.store.tables.entities import LATEST, TEXTS_DUE
from millpond_services.writes import Put, SetDeleted, content_of, keyed_id

_STATES_AT_ONCE = 1000
_TEXTS_AT_ONCE = 256


class States(Struct, frozen=True, array_like=True):
    rows: list[tuple[int, str, bytes]]
    """The change's number, the entity's id, and its state as JSON or nothing if it is deleted."""
    more: bool
    total: int
    """How many entities there are in all, deleted ones included: the bucket has a message for each."""


class StatesAfter(Question[States | None], frozen=True):
    """The entities whose last change is later than this one; None if this store's history has no such change."""

    change: int
    entity: str


class Texts(Struct, frozen=True, array_like=True):
    entities: list[str]
    writes: list[Put | SetDeleted | None]
    """For each, what brings its record up to date."""


class TextsDue(Question[Texts], frozen=True):
    pass


class CheckText(Command[None], frozen=True):
    """Compares an entity's record with its state. Copies can write out of order, so each checks after it writes."""

    entity: str
    refused: bool = False


def states_after(txn: Txn, question: StatesAfter) -> States | None:
    if question.change:
        known = changes.CHANGES.get(txn, question.change.to_bytes(8))
        if question.change > changes.last_change(txn) or (known and known.subject != question.entity):
            return None
    rows: list[tuple[int, str, bytes]] = []
    size, total = 0, txn.raw.stat(txn.handles[LATEST.name])["entries"]
    for _, key in LATEST.scan(txn, start=(question.change + 1).to_bytes(8)):
        if len(rows) == _STATES_AT_ONCE or size > limits.MIB:
            return States(rows, True, total)
        entity, row = key.decode(), entities.ENTITIES.require(txn, key)
        rows.append((row.change, entity, bytes(state_of(entity, row)) if row.live else b""))
        size += len(rows[-1][2])
    return States(rows, False, total)


def _repair(txn: Txn, entity: str) -> Put | SetDeleted | None:
    row = entities.row_of(txn, entity)
    if (lane := row.text_lane) is None:
        return None
    sr_id = keyed_id(lane, link(entity))
    found = records.lookup(txn, sr_id)
    shown = found[1].content_hash if found and not found[1].deleted else None
    if not row.live:
        return SetDeleted(True, [sr_id]) if shown else None
    if erased := erasures.ERASED.get(txn, sr_id.encode()):
        # What the erased record said must not come back with the next change to another predicate.
        row = replace(row, slots={name: slot for name, slot in row.slots.items() if slot.latest.time > erased.time})
        if not row.slots:
            return None
    text = text_of(entity, row).encode()[: limits.CONTENT_BYTES].decode(errors="ignore")
    if sha256(text.encode()).hexdigest() == shown:
        return None
    return Put(lane, text, [link(entity)], link(entity), source_type="entity", fence=fences.current(txn, entity))


def texts_due(txn: Txn, _question: TextsDue) -> Texts:
    texts, size = Texts([], []), 0
    for entity in islice(entities.ids_under(txn, TEXTS_DUE, ""), _TEXTS_AT_ONCE):
        texts.entities.append(entity)
        texts.writes.append(write := _repair(txn, entity))
        if write and (size := size + len(content_of(write))) > limits.MIB // 2:
            break
    return texts


def check_text(txn: Txn, command: CheckText) -> None:
    if command.refused or _repair(txn, command.entity) is None:
        TEXTS_DUE.delete(txn, command.entity.encode())
    else:
        TEXTS_DUE.put(txn, command.entity.encode(), b"")


PART = Part(commands={CheckText: check_text}, questions={StatesAfter: states_after, TextsDue: texts_due})
