"""`e_audit`."""

from itertools import islice

from millpond.wire.audit import Events, Trace
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.store.tables import changes


async def trace(call: Call, request: Trace) -> Events:
    with call.read() as txn:
        place, _ = call.record(txn, request.sr_id, deleted=True)
        found = changes.indexed_changes(txn, changes.TRAILS, place, read_cursor(request, int) or 0)
        events = [change.event(seq) for seq, change in islice(found, request.page_size + 1)]
    page = events[: request.page_size]
    return Events(page, write_cursor(request, page[-1].seq) if len(events) > len(page) else None)


OPERATION = Operation(
    "e_audit",
    "See what happened to records, and when.",
    [Action("trace", "Every change to one record, oldest first.", Trace, Events, trace)],
    "trace",
)
