"""`Persist`: applies a stamped write to the records, and keeps every table that follows them in step."""

from msgspec import Struct
from msgspec.structs import replace

from millpond import times
from millpond.bus.commit import Command
from millpond.errors import MillpondError
from millpond.wire.ingest import Status, Written
from millpond.wire.properties import check_property_count, split_property
from millpond.words import fold
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import (
    changes,
    columns,
    erasures,
    lanes,
    postings,
    progress,
    receipts,
    records,
    tags,
    vectors,
)
from millpond_services.store.tables.receipts import Claim
from millpond_services.store.tables.records import RECORDS, Record
from millpond_services.writes import Edit, Erase, Put, SetDeleted, Stamp, Write, keyed_id, stamped_id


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
    write = command.write
    if isinstance(write, SetDeleted):
        return Outcome(count=_set_deleted(txn, write, command.stamp))
    if isinstance(write, Erase):
        return Outcome(count=erasures.erase(txn, write, command.stamp))
    if command.claim and (earlier := receipts.earlier_answer(txn, command.claim)):
        return Outcome(earlier)
    written = _put(txn, write, command) if isinstance(write, Put) else _edit(txn, write, command)
    # An overtaken edit is sent again under a new stamp, and must then be applied.
    if command.claim and not (isinstance(write, Edit) and written.status == "overtaken"):
        receipts.remember_answer(txn, command.claim, written)
    return Outcome(written)


def _put(txn: Txn, put: Put, command: Persist) -> Written:
    stamp = command.stamp
    sr_id = stamped_id(stamp) if put.key is None else keyed_id(put.lane, put.key)
    found = records.lookup(txn, sr_id)
    if found and not stamp.follows(found[1].stamp):
        return _seen_before(txn, *found, stamp)
    if erasures.erased_since(txn, put.lane, sr_id, stamp):
        return Written(sr_id, "overtaken", 0, "", times.iso(stamp.micros))
    replaced = [_supersedable(txn, put.lane, sr_id, other) for other in put.supersedes]
    lane = lanes.open_lane(txn, put.lane)
    place, old = found or (lanes.new_place(txn, lane.number), None)
    new = Record(
        sr_id,
        put.lane,
        put.key,
        old.version + 1 if old else 0,
        command.content_hash,
        put.properties,
        put.occurred_at,
        put.thread,
        put.source_type,
        put.supersedes,
        put.uri,
        put.source_id,
        ingested_at=old.ingested_at if old else stamp.micros,
        updated_at=stamp.micros,
        written=stamp,
        stamp=stamp,
        superseded_by=old.superseded_by if old else None,
    )
    if old and not old.deleted and _substance(old) == _substance(new):
        return _unchanged(txn, place, old, stamp)
    write_version(txn, place, old, new, put.content, command.terms, command.plan)
    for other_place, other in replaced:
        if other.superseded_by != sr_id:
            other.superseded_by = sr_id
            _restate(txn, other_place, other, "sr_superseded", stamp.micros)
    if lane.deleted and not stamp.follows(lane.deleted):
        _mark_deleted(txn, place, new, lane.deleted, deleted=True)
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
        updated_at=stamp.micros,
        written=stamp,
        stamp=stamp,
        note=edit.note,
    )
    if _substance(old) == _substance(new):
        return _unchanged(txn, place, old, stamp)
    write_version(txn, place, old, new, edit.content or "", command.terms, command.plan)
    return _written(new, "updated")


def _edited_properties(properties: list[str], edit: Edit) -> list[str]:
    labels = {fold(split_property(text)[0]) for text in edit.replace}
    removed = set(map(fold, edit.remove))
    kept = [text for text in properties if fold(split_property(text)[0]) not in labels and fold(text) not in removed]
    edited = list(dict.fromkeys([*kept, *edit.replace, *edit.add]))
    check_property_count(len(edited))
    return edited


def write_version(
    txn: Txn, place: bytes, old: Record | None, new: Record, content: str, terms: dict[str, int], plan: dict[str, str]
) -> None:
    """Makes `new` the current version. `content` and `terms` are read only if its text differs from `old`'s."""
    new_text = old is None or old.content_hash != new.content_hash
    new_input = new_text or old is None or (old.properties, old.occurred_at) != (new.properties, new.occurred_at)
    new.change = changes.announce_record(txn, "sr_updated" if old else "sr_ingested", place, new, new.updated_at)
    RECORDS.put(txn, place, new)
    if old is None:
        records.PLACES.put(txn, new.sr_id.encode(), place)
    else:
        records.EARLIER.put(txn, records.version_key(place, old.version), old)
        if new_input:
            tags.drop(txn, place)
        if new_text:
            vectors.drop(txn, place)
    if old is None or old.deleted:
        lanes.count_live(txn, place, 1)
    if new_text:
        records.CONTENTS.put(txn, records.content_key(place, new.content_hash), content)
        postings.index(txn, place, postings.WORD, terms)
    columns.write_row(txn, place, new, (content, sum(terms.values())) if new_text else None)
    progress.begin(txn, place, new, plan, new_text=new_text, new_input=new_input)


def _set_deleted(txn: Txn, write: SetDeleted, stamp: Stamp) -> int:
    if write.lane is None:
        places = [place for sr_id in dict.fromkeys(write.sr_ids) if (place := records.locate(txn, sr_id))]
    else:
        lane = lanes.open_lane(txn, write.lane)
        if lane.deleted is None or stamp.follows(lane.deleted):
            lanes.LANES.put(txn, write.lane.encode(), replace(lane, deleted=stamp if write.deleted else None))
        places = [place for place, _ in columns.COLUMNS.scan(txn, lanes.lane_prefix(lane.number))]
    return sum(_mark_deleted(txn, place, RECORDS.require(txn, place), stamp, deleted=write.deleted) for place in places)


def _mark_deleted(txn: Txn, place: bytes, record: Record, stamp: Stamp, *, deleted: bool) -> bool:
    if not stamp.follows(record.stamp):
        return False
    record.stamp = stamp
    if record.deleted == deleted:
        RECORDS.put(txn, place, record)
        return False
    record.deleted = deleted
    lanes.count_live(txn, place, -1 if deleted else 1)
    progress.set_hidden(txn, place, hidden=deleted)
    _restate(txn, place, record, "sr_deleted" if deleted else "sr_undeleted", stamp.micros)
    return True


def _restate(txn: Txn, place: bytes, record: Record, event_type: str, at: int) -> None:
    """Saves a change of standing, which makes no version."""
    RECORDS.put(txn, place, record)
    columns.write_row(txn, place, record)
    changes.announce_record(txn, event_type, place, record, at)


def _supersedable(txn: Txn, lane: str, sr_id: str, other: str) -> tuple[bytes, Record]:
    found = records.lookup(txn, other)
    if found is None or found[1].lane != lane:
        raise MillpondError("not_found", f"`supersedes` names {other}, which is no record of this lane")
    if other == sr_id:
        raise MillpondError("invalid", "`supersedes` names the record itself; the same `key` already replaces it")
    return found


def _substance(record: Record) -> tuple[object, ...]:
    return (
        record.content_hash,
        sorted(record.properties),
        record.occurred_at,
        record.thread,
        record.source_type,
        sorted(record.supersedes),
        record.uri,
        record.source_id,
    )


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
