"""A change as the archive keeps it: the event, with whatever is needed to make it again. Tags are not."""

from functools import cache

import msgspec
from msgspec import Struct

from millpond import limits, times
from millpond.bus.commit import Question
from millpond.wire.audit import Event
from millpond_services.archive.lines import Standing, Version, fingerprint
from millpond_services.store.database import Txn
from millpond_services.store.part import Archived, Part, all_parts
from millpond_services.store.tables import clearing, erased_rows, erasures, records
from millpond_services.store.tables.changes import CHANGES, Change, changes_after, last_change

_LINES_BYTES = limits.MIB // 2


class Lines(Struct, frozen=True, array_like=True):
    follows: str
    last: int
    text: bytes
    newest: int
    """The store's last change."""
    erasing: bool


class LinesAfter(Question[Lines], frozen=True):
    """The next changes as JSON Lines: as many as make a modest answer, and none past `through`."""

    seq: int
    through: int | None = None


class FingerprintAt(Question[str], frozen=True):
    """Empty for a change that the store does not hold."""

    seq: int


@cache
def archived_kinds() -> dict[str, Archived]:
    return {kind: archived for part in all_parts() for kind, archived in part.archived.items()}


def fingerprint_at(txn: Txn, seq: int) -> str:
    change = CHANGES.get(txn, seq.to_bytes(8))
    return fingerprint(change.event(seq)) if change else ""


def _record_body(txn: Txn, seq: int, change: Change) -> Version | Standing | None:
    if change.event_type == "sr_erased":
        stamp = erasures.ERASED.require(txn, change.subject.encode())
        return Standing(stamp, marks=erased_rows.marks_of(txn, change.subject))
    if (place := erasures.place_at(txn, change.subject, seq)) is None:
        return None
    record = records.version_of(txn, place, change.version or 0)
    if not change.makes_version:
        return Standing(record.stamp, record.superseded_by if change.event_type == "sr_superseded" else None)
    return Version(
        records.content_of(txn, place, record),
        record.content_hash,
        record.properties,
        record.source_type,
        times.iso(record.ingested_at),
        record.written,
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
        return _record_body(txn, event.seq, change)
    return archived_kinds()[change.kind].body(txn, event)


def lines_after(txn: Txn, question: LinesAfter) -> Lines:
    text, last = bytearray(), question.seq
    for last, change in changes_after(txn, question.seq):
        event = change.event(last)
        # A body may quote raw JSON, where a line end can only be white space.
        line = msgspec.json.encode({"event": event, "body": _body(txn, change, event)})
        text += line.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"
        if len(text) > _LINES_BYTES or last == question.through:
            break
    return Lines(fingerprint_at(txn, question.seq), last, bytes(text), last_change(txn), clearing.job(txn).running)


PART = Part(
    questions={
        LinesAfter: lines_after,
        FingerprintAt: lambda txn, question: fingerprint_at(txn, question.seq),
    }
)
