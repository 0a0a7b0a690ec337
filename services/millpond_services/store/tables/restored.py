"""`Restore`: makes archived changes again, with the ids, versions, times and change numbers that they had."""

from datetime import datetime
from functools import lru_cache

from millpond import times
from millpond.bus.commit import Command
from millpond.errors import MillpondError
from millpond.wire.audit import Event
from millpond_services.archive.lines import VERSION_EVENTS, Line, read_line, read_standing, read_version, subject_of
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import changes, clearing, edges, erased_rows, erasures, lanes, position, records
from millpond_services.store.tables.archived import archived_kinds, fingerprint_at
from millpond_services.store.tables.changes import Change
from millpond_services.store.tables.records import Record
from millpond_services.store.tables.revisions import write_deleted, write_superseded, write_version
from millpond_services.writes import Stamp


class Restore(Command[int], frozen=True, gc=False):
    """The archive's lines after change `after`. Those that the store holds are skipped. Yields its last change."""

    after: int
    follows: str
    goal: int
    """The archive's last change. The store stays closed to others until it has that one."""
    lines: list[bytes]
    terms: list[dict[str, int]]
    plan: dict[str, str]


def restore(txn: Txn, command: Restore) -> int:
    held = changes.last_change(txn)
    if held >= command.after + len(command.lines):
        return held
    if held < command.after or fingerprint_at(txn, command.after) != command.follows:
        raise MillpondError("conflict", "these changes do not follow the store's")
    position.close(txn, command.goal)
    for text, terms in list(zip(command.lines, command.terms, strict=True))[held - command.after :]:
        line = read_line(text)
        if line.event.sr_id is None:
            _restore_other(txn, line)
        elif line.event.event_type in VERSION_EVENTS:
            _restore_version(txn, line, terms, command.plan)
        else:
            _restore_standing(txn, line)
        if changes.last_change(txn) != line.event.seq:
            raise ValueError("a restored change took another number than it had")
    return changes.last_change(txn)


@lru_cache(maxsize=64)
def _instant(text: str) -> int:
    return times.micros(datetime.fromisoformat(text))


def _change(event: Event) -> Change:
    return Change(event.event_type, subject_of(event), event.lane, event.version, _instant(event.at))


def _restore_other(txn: Txn, line: Line) -> None:
    event = line.event
    kind, _, what = event.event_type.partition("_")
    changes.announce(txn, _change(event))
    archived_kinds()[kind].restore(txn, event, line.body)
    if what == "erased":
        clearing.begin(txn, [subject_of(event)])


def _restore_version(txn: Txn, line: Line, terms: dict[str, int], plan: dict[str, str]) -> None:
    event, body = line.event, read_version(line.body)
    sr_id, lane = subject_of(event), event.lane or ""
    place, old = records.lookup(txn, sr_id) or (None, None)
    if body is None:
        changes.announce(txn, _change(event))
        return
    new = Record(
        sr_id,
        lane,
        body.key,
        event.version or 0,
        body.content_hash,
        body.properties,
        body.occurred_at,
        body.thread,
        body.source_type,
        body.supersedes,
        body.uri,
        body.source_id,
        ingested_at=_instant(body.ingested_at),
        updated_at=_instant(event.at),
        written=body.stamp,
        stamp=body.stamp,
        note=body.note,
        superseded_by=old.superseded_by if old else None,
    )
    place = place or lanes.new_place(txn, lanes.open_lane(txn, lane).number)
    write_version(txn, place, old, new, body.content, terms, plan)
    if (old is None) != (event.event_type == "sr_ingested"):
        # Earlier lines are gone, given up or half way through an erasure. The event still has to be what it was.
        changes.CHANGES.put(txn, event.seq.to_bytes(8), _change(event))
    edges.index_edges(txn, edges.IndexEdges(sr_id))


def _restore_standing(txn: Txn, line: Line) -> None:
    event, body = line.event, read_standing(line.body)
    sr_id, at = subject_of(event), _instant(event.at)
    found = records.lookup(txn, sr_id)
    if event.event_type == "sr_erased":
        erasures.erase_again(txn, sr_id, body.stamp if body else Stamp(at * 1000, 0, 0))
        erased_rows.remember(txn, sr_id, body.marks if body else ())
    if found is None or body is None or event.event_type == "sr_erased":
        changes.announce(txn, _change(event))
        return
    place, record = found
    record.stamp = body.stamp
    if body.superseded_by:
        write_superseded(txn, place, record, body.superseded_by, at)
    else:
        write_deleted(txn, place, record, at, deleted=event.event_type == "sr_deleted")


PART = Part(commands={Restore: restore})
