"""Merges changes that were made on another engine. Engines that have seen the same changes agree, in any order.

A version is known by its time and substance, and the latest is the current one. A delete holds if it is later than
every version and undelete. An erasure beats everything.
"""

from typing import Literal

from msgspec.structs import replace

from millpond.errors import MillpondError
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import changes, clearing, erasures, lanes, records, successions
from millpond_services.store.tables.records import Record
from millpond_services.store.tables.revisions import write_deleted, write_superseded, write_version
from millpond_services.writes import Erase, Import, Put, Stamp

Verdict = Literal["new", "known", "erased"]
type Found = tuple[bytes, Record] | None

ARRIVALS = Table("arrivals", str)
"""By the number of a change, the link that it came over."""

_NO_WRITE = Stamp(0, 0, 0)
"""Every write made here follows it: what comes from elsewhere overtakes none."""


def judge(txn: Txn, write: Import, content_hash: str, found: Found) -> Verdict:
    """Whether the change would alter anything. `found` is its record, as this store holds it."""
    if found and found[1].lane != write.lane:
        return "known"
    if write.put:
        if _was_erased(txn, write, write.put):
            return "erased"
        return "known" if found and _holds(txn, *found, _version(write, write.put, content_hash)) else "new"
    if write.event_type == "sr_erased":
        if found:
            return "new" if _covers(write.at, found[1].key, found[1].ingested_at) else "known"
        tombstone = erasures.ERASED.get(txn, write.sr_id.encode())
        return "known" if tombstone and tombstone.micros >= write.at else "new"
    return "new" if found is None or _outdates(txn, *found, write) else "known"


def merge(
    txn: Txn, write: Import, stamp: Stamp, content_hash: str, terms: dict[str, int], plan: dict[str, str]
) -> bool:
    """Returns whether anything changed. Refuses a change of standing whose record has not arrived."""
    found = records.lookup(txn, write.sr_id)
    verdict = judge(txn, write, content_hash, found)
    if verdict == "erased":
        clearing.begin(txn)  # It was on its way during the erasure, and has brought the text into the log again.
    if verdict != "new":
        return False
    first = changes.last_change(txn) + 1
    if write.put:
        _add_version(txn, found, _version(write, write.put, content_hash), write.put.content, terms, plan)
    elif write.event_type == "sr_erased":
        _erase(txn, write, Stamp(write.at * 1000, stamp.seq, stamp.index), held=found is not None)
    elif found is None:
        raise MillpondError("not_found", f"`sr_id` {write.sr_id} names no record")
    elif write.successor:
        write_superseded(txn, *found, write.successor, write.at)
    else:
        write_deleted(txn, *found, write.at, deleted=write.event_type == "sr_deleted")
    # Only the first: any that follow restate this engine's own side, which the sender may lack.
    if write.via:
        ARRIVALS.put(txn, first.to_bytes(8), write.via)
    return True


def _version(write: Import, put: Put, content_hash: str) -> Record:
    written = Stamp(write.at * 1000, 0, 0)
    record = Record.of(put, write.sr_id, content_hash, write.ingested_at, write.at, written, _NO_WRITE)
    record.version, record.note = write.version, write.note
    return record


def _covers(erased_at: int, key: str | None, ingested_at: int) -> bool:
    """Only a keyed record can be made again after its erasure."""
    return key is None or ingested_at <= erased_at


def _was_erased(txn: Txn, write: Import, put: Put) -> bool:
    own, lane = erasures.ERASED.get(txn, write.sr_id.encode()), erasures.ERASED_LANES.get(txn, write.lane.encode())
    return bool(
        (own and _covers(own.micros, put.key, write.ingested_at)) or (lane and write.ingested_at <= lane.micros)
    )


def _holds(txn: Txn, place: bytes, current: Record, version: Record) -> bool:
    if version.rank > current.rank:
        return False
    # Unless there were concurrent edits, it has the same number here as where it came from.
    if records.version_of(txn, place, version.version).rank == version.rank:
        return True
    return any(
        each.updated_at == version.updated_at and each.rank == version.rank for each in records.history(txn, place)
    )


def _outdates(txn: Txn, place: bytes, record: Record, write: Import) -> bool:
    if write.successor is None:
        wins_tie = write.event_type == "sr_deleted" and not record.deleted and record.marked_at > record.updated_at
        return write.at > record.changed_at or (write.at == record.marked_at and wins_tie)
    trail = changes.indexed_changes(txn, changes.TRAILS, place)
    last = max((change.at for _, change in trail if change.event_type == "sr_superseded"), default=0)
    return write.successor != record.superseded_by and (write.at, write.successor) > (last, record.superseded_by or "")


def _add_version(
    txn: Txn, found: Found, new: Record, content: str, terms: dict[str, int], plan: dict[str, str]
) -> None:
    if found is None:
        new.version = 0
        write_version(txn, lanes.new_place(txn, lanes.open_lane(txn, new.lane).number), None, new, content, terms, plan)
        return
    place, old = found
    new.ingested_at = min(new.ingested_at, old.ingested_at)
    if new.rank > old.rank:
        current = replace(new, version=old.version + 1, stamp=old.stamp, superseded_by=old.superseded_by)
        write_version(txn, place, old, current, content, terms, plan)
    else:
        # The loser takes the winner's number and the winner moves up, which is how the other engine numbers them.
        new.version = old.version
        new.change = changes.announce_record(txn, "sr_updated", place, new, new.updated_at)
        current = replace(old, version=old.version + 1, ingested_at=new.ingested_at)
        write_version(txn, place, old, current, "", {}, plan)
        records.EARLIER.put(txn, records.version_key(place, new.version), new)
        records.CONTENTS.put(txn, records.content_key(place, new.content_hash), content)
    if old.deleted and old.marked_at > current.updated_at:
        write_deleted(txn, place, current, old.marked_at, deleted=True)


def _erase(txn: Txn, write: Import, stamp: Stamp, *, held: bool) -> None:
    if held:
        erasures.erase(txn, Erase([write.sr_id]), stamp)
    else:
        # The record may yet be offered by another peer, and engines further along may hold it.
        erasures.ERASED.put(txn, write.sr_id.encode(), stamp)
        successions.leave_out(txn, write.sr_id)
        changes.announce(txn, changes.Change("sr_erased", write.sr_id, write.lane, None, write.at))


PART = Part([ARRIVALS])
