"""Removes erased records from every table, and keeps the tombstones that stop an earlier write from reviving them."""

from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part, all_parts
from millpond_services.store.tables import changes, columns, lanes, postings, progress, records, tags, vectors
from millpond_services.writes import Erase, Stamp

ERASED = Table("erased", Stamp)
ERASED_LANES = Table("erased_lanes", Stamp)


def erased_since(txn: Txn, lane: str, sr_id: str, stamp: Stamp) -> bool:
    """Whether the record or its lane was erased after a write with this stamp."""
    tombstones = (ERASED.get(txn, sr_id.encode()), ERASED_LANES.get(txn, lane.encode()))
    return any(tombstone and not stamp.follows(tombstone) for tombstone in tombstones)


def erase(txn: Txn, write: Erase, stamp: Stamp) -> int:
    """Spares a record that was made after the erasure was asked for."""
    if write.lane is None:
        places = [place for sr_id in dict.fromkeys(write.sr_ids) if (place := records.locate(txn, sr_id))]
    else:
        ERASED_LANES.put(txn, write.lane.encode(), stamp)
        lane = lanes.find_lane(txn, write.lane)
        places = [place for place, _ in columns.COLUMNS.scan(txn, lanes.lane_prefix(lane.number))] if lane else []
    places = [place for place in places if stamp.follows(records.version_of(txn, place, 0).written)]
    for place in places:
        _remove(txn, place, stamp)
    for part in all_parts():
        if part.erase_lane and write.lane is not None:
            part.erase_lane(txn, write.lane)
    return len(places)


def _remove(txn: Txn, place: bytes, stamp: Stamp) -> None:
    record = records.RECORDS.require(txn, place)
    for part in all_parts():
        if part.erase_record:
            part.erase_record(txn, place, record)
    if not record.deleted:
        lanes.count_live(txn, place, -1)
    progress.set_hidden(txn, place, hidden=True)
    tags.drop(txn, place)
    vectors.drop(txn, place)
    for space in (postings.WORD, postings.PROPERTY, postings.VALUE):
        postings.index(txn, place, space, {})
    for table in (records.RECORDS, records.EARLIER, records.CONTENTS, columns.COLUMNS, progress.PROGRESS):
        for key in [key for key, _ in table.scan(txn, place)]:
            table.delete(txn, key)
    records.PLACES.delete(txn, record.sr_id.encode())
    lanes.touch(txn, columns.COLUMNS.name, place)
    ERASED.put(txn, record.sr_id.encode(), stamp)
    changes.announce_record(txn, "sr_erased", place, record, stamp.micros)


PART = Part([ERASED, ERASED_LANES])
