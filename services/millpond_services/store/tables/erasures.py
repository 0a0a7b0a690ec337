"""Removes erased records from every table, and keeps the tombstones that stop an earlier write from reviving them."""

import re
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from millpond import times
from millpond.bus.commit import Command
from millpond.wire.ingest import Written
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part, all_parts
from millpond_services.store.tables import (
    changes,
    clearing,
    columns,
    entity_erasures,
    fences,
    lanes,
    postings,
    progress,
    receipts,
    records,
    successions,
    tags,
    vectors,
)
from millpond_services.store.tables.records import Record
from millpond_services.writes import Edit, Erase, Put, Stamp

ERASED = Table("erased", Stamp)
ERASED_LANES = Table("erased_lanes", Stamp)
UNTRACED = Table("erased_untraced", bytes)
"""By id, the places of the erased records that `ForgetTraces` has yet to see to."""

_ANSWERED_HASH = re.compile(rb"(sr_[0-9a-f]{32})(\xa6status.{8,48}?\xaccontent_hash)\xd9\x40[0-9a-f]{64}", re.DOTALL)
"""A `Written`, as MessagePack."""


class ForgetTraces(Command[None], frozen=True):
    """Drops the hashes of erased threads and texts that other rows hold. It scans, so many erasures share one."""


def erased_since(txn: Txn, lane: str, sr_id: str, stamp: Stamp) -> bool:
    """Whether the record or its lane was erased after a write with this stamp.

    For commands only: such a write has brought the text into the log again, so clearing starts anew.
    """
    tombstones = (ERASED.get(txn, sr_id.encode()), ERASED_LANES.get(txn, lane.encode()))
    if late := any(tombstone and not stamp.follows(tombstone) for tombstone in tombstones):
        clearing.begin(txn)
    return late


def notice_late_results(txn: Txn, commands: Iterable[object]) -> None:
    """What was worked out before an erasure and arrives after it is dropped, but the log holds it now."""
    if not (ERASED.last_key(txn) or fences.ERASED_AT.last_key(txn)):
        return
    for command in commands:
        write = getattr(command, "write", None)
        if isinstance(write, Put | Edit) and write.fence and fences.erased_since(txn, write.fence):
            clearing.begin(txn)
            return
        ticket = getattr(command, "ticket", None)
        if isinstance(ticket, progress.Ticket) and ERASED.get(txn, ticket.sr_id.encode()):
            holds_nothing = isinstance(command, progress.Mark) and not command.reason
            if not holds_nothing and place_at(txn, ticket.sr_id, ticket.change) is None:
                clearing.begin(txn)
                return


def place_at(txn: Txn, sr_id: str, change: int) -> bytes | None:
    """Of the record that this change was to. A key that is used again after an erasure has the same id, elsewhere."""
    place = records.locate(txn, sr_id)
    return place if place and changes.TRAILS.get(txn, place + change.to_bytes(8)) is not None else None


def erase(txn: Txn, write: Erase, stamp: Stamp) -> int:
    """Spares a record that was made after the erasure was asked for."""
    before = changes.last_change(txn)
    if write.lane is None:
        named = list(dict.fromkeys(write.sr_ids))
        places = [place for sr_id in named if (place := records.locate(txn, sr_id))]
        # The write that would make one of them may still be in a queue.
        for sr_id in named:
            _bury(txn, ERASED, sr_id, stamp)
    else:
        named = [clearing.lane_subject(write.lane)]
        _bury(txn, ERASED_LANES, write.lane, stamp)
        lane = lanes.find_lane(txn, write.lane)
        places = [place for place, _ in columns.COLUMNS.scan(txn, lanes.lane_prefix(lane.number))] if lane else []
    doomed = [place for place in places if stamp.follows(records.version_of(txn, place, 0).written)]
    for place in doomed:
        record = records.RECORDS.require(txn, place)
        for part in all_parts():
            if part.erase_record:
                part.erase_record(txn, place, record)
        _remove(txn, place, record, stamp)
        changes.announce_record(txn, "sr_erased", place, record, stamp.micros)
        if write.entities and (entity := entity_erasures.source_of(txn, record)):
            entity_erasures.wipe(txn, entity)
    for part in all_parts():
        if part.erase_lane and write.lane is not None:
            part.erase_lane(txn, write.lane)
    clearing.begin(txn, [*named, *(change.subject for _, change in changes.changes_after(txn, before))])
    return len(doomed)


def erase_again(txn: Txn, sr_id: str, stamp: Stamp) -> None:
    """For a restore, which has a change of its own for whatever else went with the record. Announces nothing."""
    _bury(txn, ERASED, sr_id, stamp)
    if found := records.lookup(txn, sr_id):
        _remove(txn, *found, stamp)
    else:
        successions.leave_out(txn, sr_id)
    clearing.begin(txn, [sr_id])


def _bury(txn: Txn, table: Table[Stamp], name: str, stamp: Stamp) -> None:
    old = table.get(txn, name.encode())
    if old is None or stamp.time >= old.time:
        table.put(txn, name.encode(), stamp)


def _remove(txn: Txn, place: bytes, record: Record, stamp: Stamp) -> None:
    if not record.deleted:
        lanes.count_live(txn, place, -1)
    progress.set_hidden(txn, place, hidden=True)
    successions.leave_out(txn, record.sr_id)
    tags.drop(txn, place)
    vectors.drop(txn, place)
    for space in (postings.WORD, postings.PROPERTY, postings.VALUE):
        postings.index(txn, place, space, {})
    for table in (records.RECORDS, columns.COLUMNS, progress.PROGRESS):
        table.delete(txn, place)
    for several in (records.EARLIER, records.CONTENTS):
        cursor = several.cursor(txn)
        while cursor.set_range(place) and cursor.key().startswith(place):
            cursor.delete()
    records.PLACES.delete(txn, record.sr_id.encode())
    lanes.touch(txn, columns.COLUMNS.name, place)
    _bury(txn, ERASED, record.sr_id, stamp)
    UNTRACED.put(txn, record.sr_id.encode(), place)


def forget_traces(txn: Txn, _command: ForgetTraces) -> None:
    if not (erased := {key.decode(): place for key, place in UNTRACED.scan(txn)}):
        return
    txn.raw.drop(txn.handles[UNTRACED.name], delete=False)
    for prefix in {place[:4] for place in erased.values()}:
        if threads := list(columns.THREADS.scan(txn, prefix)):
            rows = np.frombuffer(b"".join(row for _, row in columns.COLUMNS.scan(txn, prefix)), columns.ROW)
            used = set(rows["thread"].tolist())
            for key in [key for key, number in threads if number not in used]:
                columns.THREADS.delete(txn, key)
    # The receipts themselves stay, so that a write which is sent again is still known for a repeat.
    for key, receipt in list(receipts.RECEIPTS.scan(txn)):
        if receipt.written and receipt.written.sr_id in erased and _is_gone(txn, receipt.written):
            blank = replace(receipt.written, content_hash="")
            receipts.RECEIPTS.put(txn, key, replace(receipt, fingerprint=b"", written=blank))

    def without_hash(found: re.Match[bytes]) -> bytes:
        return found[1] + found[2] + b"\xa0" if found[1].decode() in erased else found[0]

    for key, results in list(receipts.ENTRY_RESULTS.scan(txn)):
        if (blanked := _ANSWERED_HASH.sub(without_hash, results)) != results:
            receipts.ENTRY_RESULTS.put(txn, key, blanked)


def _is_gone(txn: Txn, written: Written) -> bool:
    """Its key may have been used again since the erasure."""
    found = records.lookup(txn, written.sr_id)
    return found is None or times.iso(found[1].ingested_at) != written.ingested_at


PART = Part([ERASED, ERASED_LANES, UNTRACED], {ForgetTraces: forget_traces})
