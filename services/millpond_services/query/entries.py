"""A stored record as an entry of an answer."""

from msgspec import UNSET

from millpond import times
from millpond.wire.common import Entry
from millpond_services.store.tables.records import Record


def entry_of(record: Record) -> Entry:
    return Entry(
        sr_id=record.sr_id,
        key=record.key,
        lane=record.lane,
        version=record.version,
        properties=record.properties,
        thread=record.thread,
        source_type=record.source_type,
        ingested_at=times.iso(record.ingested_at),
        occurred_at=record.occurred_at,
        updated_at=times.iso(record.updated_at) if record.version else UNSET,
        uri=record.uri or UNSET,
        source_id=record.source_id or UNSET,
        supersedes=record.supersedes or UNSET,
        superseded_by=record.successor or UNSET,
    )


def with_excerpt(record: Record, content: str, excerpt: str) -> Entry:
    entry = entry_of(record)
    entry.excerpt, entry.truncated = excerpt, len(excerpt) < len(content)
    return entry
