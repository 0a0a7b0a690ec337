"""Records: their current versions, earlier versions and texts. `versions.py` has the commands that write them."""

from msgspec import Struct

from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.writes import Put, Stamp


class Record(Struct, array_like=True, gc=False):
    """One version of a record, without its text."""

    sr_id: str
    lane: str
    key: str | None
    version: int
    content_hash: str
    properties: list[str]
    occurred_at: str | None
    thread: str | None
    source_type: str
    supersedes: list[str]
    uri: str | None
    source_id: str | None
    ingested_at: int
    updated_at: int
    written: Stamp
    """The write that made this version."""
    stamp: Stamp
    """The latest write to the record, even one that changed nothing."""
    note: str | None = None
    change: int = 0
    """The number of the change that made this version. Derived data quotes it to name its input."""
    deleted: bool = False
    superseded_by: str | None = None
    marked_at: int = 0
    """When it was last deleted or undeleted."""
    successor: str | None = None
    """The live record that replaces it now, which `superseded_by` may no longer be; see `successions.py`."""

    @classmethod
    def of(
        cls, put: Put, sr_id: str, content_hash: str, ingested_at: int, updated_at: int, written: Stamp, stamp: Stamp
    ) -> Record:
        """As version 0."""
        fields = (put.properties, put.occurred_at, put.thread, put.source_type, put.supersedes, put.uri, put.source_id)
        return cls(sr_id, put.lane, put.key, 0, content_hash, *fields, ingested_at, updated_at, written, stamp)

    @property
    def substance(self) -> tuple[object, ...]:
        """What two versions must differ in."""
        texts = (self.occurred_at, self.thread, self.source_type, self.uri, self.source_id)
        return self.content_hash, sorted(self.properties), sorted(self.supersedes), *(text or "" for text in texts)

    @property
    def rank(self) -> tuple[int, tuple[object, ...]]:
        """Names and orders a record's versions alike on every engine."""
        return self.updated_at, self.substance

    @property
    def changed_at(self) -> int:
        return max(self.updated_at, self.marked_at)

    def next_time(self, stamp: Stamp) -> int:
        """A change is dated after the one that it follows, even if that came from an engine whose clock is ahead."""
        return max(stamp.micros, self.changed_at + 1)


PLACES = Table("places", bytes)
RECORDS = Table("records", Record)
EARLIER = Table("earlier_versions", Record)
CONTENTS = Table("contents", str)


def locate(txn: Txn, sr_id: str) -> bytes | None:
    return PLACES.get(txn, sr_id.encode()) if 0 < len(sr_id) <= 35 else None


def lookup(txn: Txn, sr_id: str) -> tuple[bytes, Record] | None:
    """The record's place and current version, deleted or not."""
    place = locate(txn, sr_id)
    return (place, RECORDS.require(txn, place)) if place else None


def content_key(place: bytes, content_hash: str) -> bytes:
    """Versions with the same text share it."""
    return place + bytes.fromhex(content_hash[:32])


def content_of(txn: Txn, place: bytes, record: Record) -> str:
    return CONTENTS.require(txn, content_key(place, record.content_hash))


def version_key(place: bytes, version: int) -> bytes:
    return place + version.to_bytes(4)


def version_of(txn: Txn, place: bytes, version: int) -> Record:
    return EARLIER.get(txn, version_key(place, version)) or RECORDS.require(txn, place)


def history(txn: Txn, place: bytes) -> list[Record]:
    """Every version, oldest first."""
    return [*(record for _, record in EARLIER.scan(txn, place)), RECORDS.require(txn, place)]


PART = Part([PLACES, RECORDS, EARLIER, CONTENTS])
