"""`e_timeline`'s `changes`: each record that was made, changed or deleted in a window, at its latest change there."""

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from millpond import times
from millpond.errors import invalid
from millpond.wire.audit import ChangedEntry, Changes
from millpond.wire.common import Entry, Page, Window
from millpond_services.api.call import Call
from millpond_services.query import filters, windows
from millpond_services.query.cursors import read_cursor
from millpond_services.query.listing import Members, Stop, list_page
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import changes


def _members(txn: Txn, view: LaneView, request: Changes, interval: windows.Interval | None) -> Members:
    latest = view.changed
    if interval and latest.max(initial=0) >= interval.end:
        # A record that changed again after the window has only its history to say whether it changed within it.
        rows = changes.dated_since(txn, view.number, interval.start)
        rows = rows[(rows["doc"] < view.size) & interval.holds(rows["at"])]
        latest = np.zeros(view.size, np.int64)
        np.maximum.at(latest, rows["doc"].astype(np.intp), rows["at"].astype(np.int64))
    # An erased record has no time of change.
    changed = (view.changed > 0) & (latest >= max(1, interval.start if interval else 0))
    return Members(view, filters.select(txn, view, request, changed), latest)


async def changed_records(call: Call, request: Changes) -> Page:
    if request.query is not None:
        raise invalid("`query` is not a field of `changes`; give `since`, and `match` for words")
    if request.order_by.startswith("content"):
        raise invalid("`order_by` must be ingest_time_desc or ingest_time_asc, which here go by the time of the change")
    if request.since is not None and request.start_date is not None:
        raise invalid("give `since` or `start_date`, not both")
    clock = windows.Clock.of(request, call.node.config.settings.timezone)
    if request.since is not None:
        times.read_moment(request.since, clock.zone, "since")
    interval = windows.requested_interval(replace(request, start_date=request.since or request.start_date), clock)
    entries: list[Entry] = []
    with call.views() as (txn, views):
        members = {view.number: _members(txn, view, request, interval) for view in views}

        def describe(entry: Entry, view: LaneView, doc: int, _content: str) -> None:
            at, deleted = int(members[view.number].ranks[doc]), not view.live[doc]
            trail = changes.indexed_changes(txn, changes.TRAILS, view.place(doc))
            event_type = next(change.event_type for _, change in trail if change.at == at)
            if deleted:
                entry.excerpt, entry.truncated, entry.properties = UNSET, UNSET, []
            entries.append(
                ChangedEntry(**asdict(entry), event_type=event_type, changed_at=times.iso(at), deleted=deleted)
            )

        stop, descending = read_cursor(request, Stop), request.order_by.endswith("desc")
        _, cursor = list_page(txn, request, list(members.values()), stop, descending=descending, describe=describe)
    return Page(
        srs=entries, next_cursor=cursor, window=interval.shown if interval else Window(None, None, clock.zone_name)
    )
