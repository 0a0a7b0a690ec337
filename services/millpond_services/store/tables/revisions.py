"""The three things that can happen to a stored record, each keeping every table that follows records in step."""

from msgspec.structs import replace

from millpond_services.store.database import Txn
from millpond_services.store.tables import (
    changes,
    columns,
    lanes,
    mail_threads,
    postings,
    progress,
    records,
    successions,
    tags,
    vectors,
)
from millpond_services.store.tables.records import RECORDS, Record


def write_version(
    txn: Txn, place: bytes, old: Record | None, new: Record, content: str, terms: dict[str, int], plan: dict[str, str]
) -> None:
    """Makes `new` the current version, and live. `content` and `terms` are read only if its text is not `old`'s."""
    new_text = old is None or old.content_hash != new.content_hash
    new_input = new_text or old is None or (old.properties, old.occurred_at) != (new.properties, new.occurred_at)
    new.deleted, new.marked_at = False, old.marked_at if old else 0
    new.successor = old.successor if old else None
    new.change = changes.announce_record(txn, "sr_updated" if old else "sr_ingested", place, new, new.updated_at)
    RECORDS.put(txn, place, new)
    if old is None:
        records.PLACES.put(txn, new.sr_id.encode(), place)
    else:
        if old.version < new.version:
            records.EARLIER.put(txn, records.version_key(place, old.version), replace(old, successor=None))
        if new.version == 0:
            # Version 0 is written again when a merge is restored, and `begin` takes it for a new record.
            progress.set_hidden(txn, place, hidden=True)
        if new_input:
            tags.drop(txn, place)
        if new_text:
            vectors.drop(txn, place)
    if old is None or old.deleted:
        lanes.count_live(txn, place, 1)
        successions.reconsider(txn, new.sr_id)
    for other in new.supersedes:
        if old is None or other not in old.supersedes:
            successions.link(txn, other, new.sr_id)
    if new_text:
        records.CONTENTS.put(txn, records.content_key(place, new.content_hash), content)
        postings.index(txn, place, postings.WORD, terms)
    columns.write_row(txn, place, new, new.updated_at, (content, terms) if new_text else None)
    mail_threads.enter(txn, place, new)
    progress.begin(txn, place, new, plan, new_text=new_text, new_input=new_input)


def write_deleted(txn: Txn, place: bytes, record: Record, at: int, *, deleted: bool) -> None:
    """Hides or shows the record as of `at`. It may be so already, when two engines did the same."""
    if record.deleted != deleted:
        lanes.count_live(txn, place, -1 if deleted else 1)
        progress.set_hidden(txn, place, hidden=deleted)
        successions.reconsider(txn, record.sr_id)
    record.deleted, record.marked_at, record.successor = deleted, at, None if deleted else record.successor
    _restate(txn, place, record, "sr_deleted" if deleted else "sr_undeleted", at)


def write_superseded(txn: Txn, place: bytes, record: Record, successor: str, at: int) -> None:
    record.superseded_by = successor
    successions.link(txn, record.sr_id, successor)
    _restate(txn, place, record, "sr_superseded", at)


def _restate(txn: Txn, place: bytes, record: Record, event_type: str, at: int) -> None:
    """Saves a change of standing, which makes no version."""
    RECORDS.put(txn, place, record)
    columns.write_row(txn, place, record, at)
    changes.announce_record(txn, event_type, place, record, at)
