"""Short hashes of erased keyed records, by which a file's or a stream's row is known when it is read again."""

from collections.abc import Iterable

from millpond_services.files.names import without_base
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import clearing, records
from millpond_services.store.tables.records import Record
from millpond_services.writes import Put, digest, keyed_id

MARKS = Table("erased_rows", bytes)
MARKS_BY_ID = Table("erased_rows_by_id", list[bytes])
"""For the archive."""


def _mark(lane: str, key: str, content_hash: str) -> bytes:
    """The same wherever the row's file moves."""
    return digest(lane, without_base(key), content_hash, size=8)


def remember(txn: Txn, sr_id: str, marks: Iterable[bytes]) -> None:
    if every := sorted({*marks, *marks_of(txn, sr_id)}):
        MARKS_BY_ID.put(txn, sr_id.encode(), every)
        for mark in every:
            MARKS.put(txn, mark, b"")


def marks_of(txn: Txn, sr_id: str) -> list[bytes]:
    return MARKS_BY_ID.get(txn, sr_id.encode()) or []


def was_erased(txn: Txn, lane: str, key: str, content_hash: str) -> bool:
    """False once it has been stored again on purpose."""
    if MARKS.get(txn, _mark(lane, key, content_hash)) is None:
        return False
    found = records.lookup(txn, keyed_id(lane, key))
    return found is None or found[1].content_hash != content_hash


def turns_away(txn: Txn, put: Put, content_hash: str) -> bool:
    """For commands only: such a write has brought the text into the log again, so clearing starts anew."""
    if late := put.unless_erased and put.key is not None and was_erased(txn, put.lane, put.key, content_hash):
        clearing.begin(txn)
    return late


def _erase_record(txn: Txn, place: bytes, record: Record) -> None:
    if (key := record.key) is not None and record.source_id is None:
        remember(
            txn, record.sr_id, [_mark(record.lane, key, each.content_hash) for each in records.history(txn, place)]
        )


PART = Part([MARKS, MARKS_BY_ID], erase_record=_erase_record)
