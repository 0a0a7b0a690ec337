"""The outbox: every committed change, numbered from 1. The audit trail, the event feed and the archive all read it."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from millpond import times
from millpond.wire.audit import Event
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import counters, lanes
from millpond_services.store.tables.records import Record

_ID_FIELDS = {"sr": "sr_id", "source": "source_id", "entity": "entity_id"}


class Change(Struct, frozen=True, array_like=True, gc=False):
    event_type: str
    """Its first word says what `subject` is the id of: `sr`, `source` or `entity`."""
    subject: str
    lane: str | None
    version: int | None
    at: int

    @property
    def kind(self) -> str:
        return self.event_type.partition("_")[0]

    @property
    def makes_version(self) -> bool:
        return self.event_type in ("sr_ingested", "sr_updated")

    def event(self, seq: int) -> Event:
        return Event(
            seq=seq,
            event_type=self.event_type,
            at=times.iso(self.at),
            lane=self.lane,
            version=self.version,
            **{_ID_FIELDS[self.kind]: self.subject},
        )


CHANGES = Table("changes", Change)
TRAILS = Table("changes_by_record", bytes)
LANE_CHANGES = Table("changes_by_lane", bytes)
"""A change to a record has a `DATED` row, and any other an empty one."""
DATED = np.dtype([("latest", ">i8"), ("at", ">i8"), ("doc", ">u4")])
"""Changes are not numbered in the order of their times, so each also has the latest time of any up to it."""


def announce(txn: Txn, change: Change) -> int:
    seq = _append(txn, change)
    if change.lane is not None:
        LANE_CHANGES.put(txn, lanes.lane_prefix(lanes.open_lane(txn, change.lane).number) + seq.to_bytes(8), b"")
    return seq


def announce_record(txn: Txn, event_type: str, place: bytes, record: Record, at: int) -> int:
    seq = _append(txn, Change(event_type, record.sr_id, record.lane, record.version, at))
    latest = counters.count(txn, "latest_change")
    counters.add(txn, max(0, at - latest), "latest_change")
    TRAILS.put(txn, place + seq.to_bytes(8), b"")
    LANE_CHANGES.put(txn, place[:4] + seq.to_bytes(8), max(at, latest).to_bytes(8) + at.to_bytes(8) + place[4:])
    return seq


def _append(txn: Txn, change: Change) -> int:
    seq = counters.take_next(txn, "changes")
    CHANGES.put(txn, seq.to_bytes(8), change)
    return seq


def last_change(txn: Txn) -> int:
    return counters.count(txn, "changes")


def changes_after(txn: Txn, seq: int) -> Iterator[tuple[int, Change]]:
    return ((int.from_bytes(key), change) for key, change in CHANGES.scan(txn, start=(seq + 1).to_bytes(8)))


def indexed_changes(txn: Txn, index: Table[bytes], prefix: bytes, after: int = 0) -> Iterator[tuple[int, Change]]:
    """A record's changes (`TRAILS` and its place) or a lane's (`LANE_CHANGES` and its prefix), in order."""
    for key, _ in index.scan(txn, prefix, prefix + (after + 1).to_bytes(8)):
        yield int.from_bytes(key[-8:]), CHANGES.require(txn, key[-8:])


def changes_in(txn: Txn, names: Iterable[str], after: int = 0) -> Iterator[tuple[int, Change]]:
    """These lanes' changes, in order."""
    prefixes = {lanes.lane_prefix(lane.number) for name in names if (lane := lanes.find_lane(txn, name))}
    return heapq.merge(*(indexed_changes(txn, LANE_CHANGES, prefix, after) for prefix in sorted(prefixes)))


def dated_since(txn: Txn, lane: int, since: int) -> NDArray[Any]:
    """The `DATED` rows of all the lane's changes at or after that time, and of some before it."""
    cursor, prefix, horizon = LANE_CHANGES.cursor(txn), lanes.lane_prefix(lane), max(0, since).to_bytes(8)
    rows = []
    if cursor.prev() if cursor.set_range(lanes.lane_prefix(lane + 1)) else cursor.last():
        for key, row in cursor.iterprev():
            if not key.startswith(prefix) or b"" < row < horizon:
                break
            rows.append(row)
    return np.frombuffer(b"".join(rows), DATED)


PART = Part([CHANGES, TRAILS, LANE_CHANGES])
