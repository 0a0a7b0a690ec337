"""`Persist`: applies a stamped write to the records."""

from msgspec import Struct
from msgspec.structs import replace

from millpond import times
from millpond.bus.commit import Command
from millpond.errors import MillpondError
from millpond.wire.ingest import Status, Written
from millpond.wire.properties import check_property_count, is_link, split_property
from millpond.words import fold
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import columns, erased_rows, erasures, fences, imports, lanes, receipts, records
from millpond_services.store.tables.edges import property_term
from millpond_services.store.tables.receipts import Claim
from millpond_services.store.tables.records import RECORDS, Record
from millpond_services.store.tables.revisions import write_deleted, write_superseded, write_version
from millpond_services.writes import Edit, Import, Put, SetDeleted, Stamp, Write, id_of


class Outcome(Struct, frozen=True, array_like=True, gc=False):
    """What a write to one record did, or how many records a write to many changed."""

    written: Written | None = None
    count: int = 0


class Persist(Command[Outcome], frozen=True, gc=False):
    stamp: Stamp
    write: Write
    content_hash: str
    terms: dict[str, int]
    """How often each keyword occurs in the write's content."""
    plan: dict[str, str]
    claim: Claim | None = None


def persist(txn: Txn, command: Persist) -> Outcome:
    write, claim = command.write, command.claim
    if isinstance(write, Put | Edit | SetDeleted) and write.fence:
        fences.check(txn, write.fence)
    if claim and (earlier := receipts.earlier_answer(txn, claim)):
        return Outcome(earlier.written, earlier.count)
    if isinstance(write, Put):
        outcome = Outcome(_put(txn, write, command))
    elif isinstance(write, Edit):
        outcome = Outcome(written := _edit(txn, write, command))
        if written.status == "overtaken":
            return outcome  # It is sent again under a new stamp and the same claim, and must then be applied.
    elif isinstance(write, Import):
        merged = imports.merge(txn, write, command.stamp, command.content_hash, command.terms, command.plan)
        # A version goes on through the pipeline even if it is known: its first delivery may have stopped here.
        onward = Written(write.sr_id, "updated", write.version, "", "") if write.put else None
        outcome = Outcome(onward, int(merged))
    elif isinstance(write, SetDeleted):
        outcome = Outcome(count=_set_deleted(txn, write, command.stamp))
    else:
        outcome = Outcome(count=erasures.erase(txn, write, command.stamp))
    if claim:
        receipts.remember_answer(txn, claim, outcome.written, outcome.count)
    return outcome


def _put(txn: Txn, put: Put, command: Persist) -> Written:
    stamp = command.stamp
    sr_id = id_of(put, stamp)
    found = records.lookup(txn, sr_id)
    if found and not stamp.follows(found[1].stamp):
        return _seen_before(txn, *found, stamp)
    if erasures.erased_since(txn, put.lane, sr_id, stamp) or erased_rows.turns_away(txn, put, command.content_hash):
        return Written(sr_id, "overtaken", 0, "", times.iso(stamp.micros))
    replaced = [_supersedable(txn, put.lane, sr_id, other) for other in put.supersedes]
    lane = lanes.open_lane(txn, put.lane)
    place, old = found or (lanes.new_place(txn, lane.number), None)
    new = Record.of(put, sr_id, command.content_hash, stamp.micros, stamp.micros, stamp, stamp)
    if old:
        new.version, new.ingested_at, new.updated_at = old.version + 1, old.ingested_at, old.next_time(stamp)
        new.properties, new.superseded_by = [*put.properties, *filter(is_link, old.properties)], old.superseded_by
    if old and not old.deleted and old.substance == new.substance:
        return _unchanged(txn, place, old, stamp)
    write_version(txn, place, old, new, put.content, command.terms, command.plan)
    for other_place, other in replaced:
        if other.superseded_by != sr_id:
            write_superseded(txn, other_place, other, sr_id, stamp.micros)
    if lane.marked and not stamp.follows(lane.marked):
        _mark_deleted(txn, place, new, lane.marked, deleted=lane.deleted)
    return _written(new, "updated" if old else "created")


def _edit(txn: Txn, edit: Edit, command: Persist) -> Written:
    stamp = command.stamp
    found = records.lookup(txn, edit.sr_id)
    if found and not stamp.follows(found[1].stamp):
        return _seen_before(txn, *found, stamp)
    if found is None or found[1].deleted:
        raise MillpondError("not_found", f"`sr_id` {edit.sr_id} names no record")
    place, old = found
    if edit.expected_version not in (None, old.version):
        raise MillpondError(
            "conflict",
            f"`expected_version` is {edit.expected_version} but the record is at {old.version}; read it again",
        )
    new = replace(
        old,
        version=old.version + 1,
        content_hash=command.content_hash or old.content_hash,
        properties=_edited_properties(old.properties, edit),
        updated_at=old.next_time(stamp),
        written=stamp,
        stamp=stamp,
        note=edit.note,
    )
    if old.substance == new.substance:
        return _unchanged(txn, place, old, stamp)
    write_version(txn, place, old, new, edit.content or "", command.terms, command.plan)
    return _written(new, "updated")


def _edited_properties(properties: list[str], edit: Edit) -> list[str]:
    labels = {fold(split_property(text)[0]) for text in edit.replace} | set(map(fold, edit.remove_labels))
    removed = set(map(property_term, edit.remove))
    kept = [
        text
        for text in properties
        if fold(split_property(text)[0]) not in labels and property_term(text) not in removed
    ]
    edited = list(dict.fromkeys([*kept, *edit.replace, *edit.add]))
    if len(edited) > len(properties):
        check_property_count(len(edited))
    return edited


def _set_deleted(txn: Txn, write: SetDeleted, stamp: Stamp) -> int:
    if write.lane is None:
        places = [place for sr_id in dict.fromkeys(write.sr_ids) if (place := records.locate(txn, sr_id))]
    else:
        lane = lanes.open_lane(txn, write.lane)
        if lane.marked is None or stamp.follows(lane.marked):
            lanes.LANES.put(txn, write.lane.encode(), replace(lane, marked=stamp, deleted=write.deleted))
        places = [place for place, _ in columns.COLUMNS.scan(txn, lanes.lane_prefix(lane.number))]
    return sum(_mark_deleted(txn, place, RECORDS.require(txn, place), stamp, deleted=write.deleted) for place in places)


def _mark_deleted(txn: Txn, place: bytes, record: Record, stamp: Stamp, *, deleted: bool) -> bool:
    if not stamp.follows(record.stamp):
        return False
    record.stamp = stamp
    if record.deleted == deleted:
        RECORDS.put(txn, place, record)
        return False
    write_deleted(txn, place, record, record.next_time(stamp), deleted=deleted)
    return True


def _supersedable(txn: Txn, lane: str, sr_id: str, other: str) -> tuple[bytes, Record]:
    found = records.lookup(txn, other)
    if found is None or found[1].lane != lane:
        raise MillpondError("not_found", f"`supersedes` names {other}, which is no record of this lane")
    if other == sr_id:
        raise MillpondError("invalid", "`supersedes` names the record itself; the same `key` already replaces it")
    return found


def _unchanged(txn: Txn, place: bytes, record: Record, stamp: Stamp) -> Written:
    record.stamp = stamp
    RECORDS.put(txn, place, record)
    return _written(record, "unchanged")


def _seen_before(txn: Txn, place: bytes, record: Record, stamp: Stamp) -> Written:
    """The answer for a write that is delivered again, or after a later one."""
    for version in reversed(records.history(txn, place)):
        if version.written == stamp:
            return _written(version, "updated" if version.version else "created")
    return _written(record, "unchanged" if record.stamp == stamp else "overtaken")


def _written(record: Record, status: Status) -> Written:
    return Written(record.sr_id, status, record.version, record.content_hash, times.iso(record.ingested_at))


PART = Part(commands={Persist: persist})
