"""The outbox: every committed change, numbered from 1. The audit trail, the event feed and the archive all read it."""

from collections.abc import Iterator

from msgspec import Struct

from millpond import times
from millpond.wire.audit import Event
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import counters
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


def announce(txn: Txn, change: Change) -> int:
    seq = counters.take_next(txn, "changes")
    CHANGES.put(txn, seq.to_bytes(8), change)
    return seq


def announce_record(txn: Txn, event_type: str, place: bytes, record: Record, at: int) -> int:
    seq = announce(txn, Change(event_type, record.sr_id, record.lane, record.version, at))
    TRAILS.put(txn, place + seq.to_bytes(8), b"")
    LANE_CHANGES.put(txn, place[:4] + seq.to_bytes(8), b"")
    return seq


def last_change(txn: Txn) -> int:
    return counters.count(txn, "changes")


def changes_after(txn: Txn, seq: int) -> Iterator[tuple[int, Change]]:
    return ((int.from_bytes(key), change) for key, change in CHANGES.scan(txn, start=(seq + 1).to_bytes(8)))


def indexed_changes(txn: Txn, index: Table[bytes], prefix: bytes, after: int = 0) -> Iterator[tuple[int, Change]]:
    """A record's changes (`TRAILS` and its place) or a lane's (`LANE_CHANGES` and its prefix), in order."""
    for key, _ in index.scan(txn, prefix, prefix + (after + 1).to_bytes(8)):
        yield int.from_bytes(key[-8:]), CHANGES.require(txn, key[-8:])


PART = Part([CHANGES, TRAILS, LANE_CHANGES])
