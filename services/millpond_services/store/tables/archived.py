"""A change as the archive keeps it: the event, with whatever is needed to make it again. Tags are not."""

import msgspec
from msgspec import Struct

from millpond import limits, times
from millpond.bus.commit import Question
from millpond.wire.audit import Event
from millpond_services.store.database import Txn
from millpond_services.store.part import Part, all_parts
from millpond_services.store.tables import records
from millpond_services.store.tables.changes import Change, changes_after

_LINES_BYTES = 2 * limits.MIB


class ArchivedVersion(Struct, frozen=True, omit_defaults=True):
    content: str
    content_hash: str
    properties: list[str]
    source_type: str
    ingested_at: str
    key: str | None = None
    occurred_at: str | None = None
    thread: str | None = None
    supersedes: list[str] = []
    uri: str | None = None
    source_id: str | None = None
    note: str | None = None


class Lines(Struct, frozen=True, array_like=True):
    last: int
    text: bytes


class LinesAfter(Question[Lines], frozen=True):
    """The next changes as JSON Lines."""

    seq: int


def _record_body(txn: Txn, change: Change) -> object:
    place = records.locate(txn, change.subject)
    if place is None or change.event_type not in ("sr_ingested", "sr_updated"):
        return None
    record = records.version_of(txn, place, change.version or 0)
    return ArchivedVersion(
        records.content_of(txn, place, record),
        record.content_hash,
        record.properties,
        record.source_type,
        times.iso(record.ingested_at),
        record.key,
        record.occurred_at,
        record.thread,
        record.supersedes,
        record.uri,
        record.source_id,
        record.note,
    )


def _body(txn: Txn, change: Change, event: Event) -> object:
    if change.kind == "sr":
        return _record_body(txn, change)
    return next(part.archived[change.kind] for part in all_parts() if change.kind in part.archived).body(txn, event)


def lines_after(txn: Txn, question: LinesAfter) -> Lines:
    text, last = bytearray(), question.seq
    for last, change in changes_after(txn, question.seq):
        event = change.event(last)
        text += msgspec.json.encode({"event": event, "body": _body(txn, change, event)}) + b"\n"
        if len(text) > _LINES_BYTES:
            break
    return Lines(last, bytes(text))


PART = Part(questions={LinesAfter: lines_after})
