"""`e_gather`'s actions that do not rank by a question: `intersect`, `union`, `count` and `traverse`."""

from functools import partial

import numpy as np

from millpond.errors import invalid
from millpond.wire.common import Entry, Page
from millpond.wire.gather import Bounded, Total, Traverse
from millpond_services.api.call import Call
from millpond_services.query import filters, windows
from millpond_services.query.arrays import Mask
from millpond_services.query.cursors import read_cursor
from millpond_services.query.listing import Members, Stop, list_page
from millpond_services.query.related import Origin, kinship, shared_properties
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn


def selected(call: Call, txn: Txn, view: LaneView, request: Bounded, *, any_term: bool = False) -> Mask:
    mask = filters.select(txn, view, request, view.live, any_term=any_term)
    interval = windows.requested_interval(request, windows.Clock.of(request, call.node.config.settings.timezone))
    return mask & windows.find_window(view, interval) if interval else mask


def require_match(request: Bounded) -> None:
    if not (request.match or request.thread or request.source_type):
        raise invalid("`match` is empty; give at least one term, or list everything with e_timeline")


async def _matching(call: Call, request: Bounded, *, any_term: bool) -> Page:
    require_match(request)
    with call.views() as (txn, views):
        members = [Members(v, selected(call, txn, v, request, any_term=any_term), v.ingested) for v in views]
        entries, cursor = list_page(txn, request, members, read_cursor(request, Stop), descending=True)
    return Page(srs=entries, next_cursor=cursor)


intersect = partial(_matching, any_term=False)
union = partial(_matching, any_term=True)


async def count(call: Call, request: Bounded) -> Total:
    with call.views() as (txn, views):
        return Total(sum(int(np.count_nonzero(selected(call, txn, view, request))) for view in views))


async def traverse(call: Call, request: Traverse) -> Page:
    origin = Origin.of(call, request.sr_id)
    with call.views(origin.record.lane) as (txn, views):
        scores = {view.number: kinship(txn, view, origin) for view in views}

        def describe(entry: Entry, view: LaneView, doc: int, _content: str) -> None:
            entry.score = round(float(scores[view.number][doc]), 6)
            entry.shared = shared_properties(origin, entry.properties)

        members = [
            Members(v, selected(call, txn, v, request) & (scores[v.number] > 0), (scores[v.number] * 1e12).astype(int))
            for v in views
        ]
        stop = read_cursor(request, Stop)
        entries, cursor = list_page(txn, request, members, stop, descending=True, describe=describe)
    return Page(srs=entries, next_cursor=cursor)
