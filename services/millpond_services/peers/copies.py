"""From the store's changes to the copies that travel, and from copies to writes."""

from datetime import UTC
from itertools import islice

import msgspec
from msgspec import Raw

from millpond import times
from millpond.errors import MillpondError, invalid
from millpond.wire.peers import BYTES_AT_ONCE, AskCopies, Copies, Copy
from millpond_services.ingest_body import read_content
from millpond_services.store.database import Txn
from millpond_services.store.tables import changes, records
from millpond_services.store.tables.changes import Change
from millpond_services.store.tables.imports import ARRIVALS
from millpond_services.writes import Import, Put, keyed_id, time_of_id

_LOOKED_AT_ONCE = 10_000
_CLOCK_LEAD = 3600 * times.SECOND
"""A change dated further ahead would beat every edit made until then."""


def mark_of(txn: Txn, seq: int) -> str | None:
    """It includes the change's time, so a store that went back and used the number again does not know it."""
    change = changes.CHANGES.get(txn, seq.to_bytes(8))
    return f"{seq}.{change.at}" if change else None


def read_mark(txn: Txn, mark: str | None, field: str) -> int:
    seq = int(mark.partition(".")[0]) if mark else 0
    if mark and mark_of(txn, seq) != mark:
        raise MillpondError("conflict", f"`{field}` is from changes that this engine does not have; start without it")
    return seq


def copies_after(txn: Txn, lanes: list[str], request: AskCopies) -> Copies:
    last = read_mark(txn, request.cursor, "cursor")
    found = changes.changes_in(txn, lanes, last)
    copies: list[object] = []
    size = 0
    for seq, change in islice(found, _LOOKED_AT_ONCE):
        if ARRIVALS.get(txn, seq.to_bytes(8)) != request.via and (copy := _copy_of(txn, seq, change)):
            data = msgspec.json.encode(copy)
            size += len(data)
            if copies and (size > BYTES_AT_ONCE or len(copies) == request.page_size):
                return Copies(copies, mark_of(txn, last), more=True)
            copies.append(Raw(data))
        last = seq
    return Copies(copies, mark_of(txn, last), more=next(found, None) is not None)


def _copy_of(txn: Txn, seq: int, change: Change) -> Copy | None:
    """None for a change that is not to a record, or whose record has been erased since."""
    if change.kind != "sr" or change.lane is None:
        return None
    head = {
        "event_type": change.event_type,
        "sr_id": change.subject,
        "lane": change.lane,
        "at": times.moment_at(change.at),
    }
    if change.event_type == "sr_erased":
        return Copy(**head)  # type: ignore[arg-type]
    if (place := records.locate(txn, change.subject)) is None:
        return None
    if not change.makes_version:
        if changes.TRAILS.get(txn, place + seq.to_bytes(8)) is None:
            return None
        successor = records.RECORDS.require(txn, place).superseded_by if change.event_type == "sr_superseded" else None
        return Copy(**head, superseded_by=successor)  # type: ignore[arg-type]
    record = records.version_of(txn, place, change.version or 0)
    if record.change != seq:
        return None
    return Copy(
        **head,  # type: ignore[arg-type]
        version=record.version,
        ingested_at=times.moment_at(record.ingested_at),
        key=record.key,
        content=records.content_of(txn, place, record),
        properties=record.properties,
        occurred_at=record.occurred_at,
        thread=record.thread,
        source_type=record.source_type,
        supersedes=record.supersedes,
        uri=record.uri,
        source_id=record.source_id,
        note=record.note,
    )


def write_for(copy: Copy, via: str, now: int) -> Import:
    """Refuses a copy that no engine could have made."""
    at = times.micros(copy.at)
    if not 0 < at <= now + _CLOCK_LEAD:
        raise invalid("`at` is before 1970 or over an hour ahead of this engine's clock; check both clocks")
    if (copy.event_type == "sr_superseded") != (copy.superseded_by is not None):
        raise invalid("`superseded_by` belongs to sr_superseded, which requires it")
    if copy.event_type not in ("sr_ingested", "sr_updated"):
        return Import(copy.lane, copy.sr_id, copy.event_type, at, via, successor=copy.superseded_by)
    if copy.ingested_at is None or not 0 < (ingested_at := times.micros(copy.ingested_at)) <= at:
        raise invalid("`ingested_at` is required, and cannot be after `at`")
    # Otherwise a record could take the id that a key has, or will have, in another lane.
    if time_of_id(copy.sr_id) != ingested_at if copy.key is None else copy.sr_id != keyed_id(copy.lane, copy.key):
        raise invalid("`sr_id` does not belong to this `lane`, `key` and `ingested_at`; they cannot be changed")
    if not all(":" in text for text in copy.properties):
        raise invalid("`properties` holds one without a label; write it as label:value")
    occurred_at = copy.occurred_at and times.read_moment(copy.occurred_at, UTC, "occurred_at").isoformat()
    put = Put(
        copy.lane,
        read_content(copy.content),
        copy.properties,
        copy.key,
        occurred_at or None,
        copy.thread,
        copy.source_type,
        copy.supersedes,
        copy.uri,
        copy.source_id,
    )
    return Import(copy.lane, copy.sr_id, copy.event_type, at, via, put, ingested_at, copy.version or 0, copy.note)
