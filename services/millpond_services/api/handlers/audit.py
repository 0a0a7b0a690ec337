"""`e_audit`."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import asdict

from millpond import limits
from millpond.wire.audit import Events, History, ListEvents, Trace, VersionEvent
from millpond.wire.common import Paged
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.store.database import Txn
from millpond_services.store.tables import changes, records
from millpond_services.store.tables.changes import Change

_HISTORY_CHARS = limits.MIB // 2


def _page(request: Paged, found: Iterator[tuple[int, Change]]) -> Events:
    events = [change.event(seq) for seq, change in islice(found, request.page_size + 1)]
    page = events[: request.page_size]
    return Events(page, write_cursor(request, page[-1].seq) if len(events) > len(page) else None)


def _trail(txn: Txn, place: bytes, request: Trace) -> Iterator[tuple[int, Change]]:
    return changes.indexed_changes(txn, changes.TRAILS, place, read_cursor(request, int) or 0)


async def trace(call: Call, request: Trace) -> Events:
    with call.read() as txn:
        return _page(request, _trail(txn, call.record(txn, request.sr_id, deleted=True)[0], request))


async def list_events(call: Call, request: ListEvents) -> Events:
    after = read_cursor(request, int) or request.since_seq
    with call.read() as txn:
        found = changes.changes_after(txn, after) if call.reach is None else changes.changes_in(txn, call.reach, after)
        return _page(request, (each for each in found if request.event_type in (None, each[1].event_type)))


async def history(call: Call, request: Trace) -> History:
    """A page also ends when it holds much text."""
    events: list[VersionEvent] = []
    size = 0
    with call.read() as txn:
        place, _ = call.record(txn, request.sr_id, deleted=True)
        for seq, change in _trail(txn, place, request):
            if len(events) == request.page_size or size > _HISTORY_CHARS:
                return History(events, write_cursor(request, events[-1].seq))
            fields = asdict(change.event(seq))
            if change.makes_version:
                version = records.version_of(txn, place, change.version or 0)
                if version.change != seq:
                    continue  # A peer's version took this number, and a later change has the one that moved up.
                fields |= {name: getattr(version, name) for name in ("content_hash", "occurred_at", "thread", "note")}
                fields |= {"content": records.content_of(txn, place, version), "properties": version.properties}
                size += len(fields["content"]) + sum(map(len, version.properties))
            events.append(VersionEvent(**fields))
    return History(events)


OPERATION = Operation(
    "e_audit",
    "See what happened to records, and when.",
    [
        Action("trace", "Every change to one record, oldest first.", Trace, Events, trace),
        Action("list", "The changes after `since_seq`, oldest first.", ListEvents, Events, list_events),
        Action("history", "One record's changes, with the text of each version.", Trace, History, history),
    ],
    "trace",
)
