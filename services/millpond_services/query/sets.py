"""`e_gather`'s actions that do not rank by a question: `intersect`, `union`, `count`, `traverse` and `group`."""

import asyncio
from collections import Counter
from functools import partial

import numpy as np

from millpond.errors import invalid
from millpond.wire.common import Entry, Page
from millpond.wire.gather import Bounded, Group, GroupCount, Groups, Total, Traverse
from millpond.wire.properties import split_property
from millpond.words import fold
from millpond_services.api.call import Call
from millpond_services.query import filters, windows
from millpond_services.query.arrays import Mask
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.query.listing import Members, Stop, list_page
from millpond_services.query.related import Origin, kinship, shared_properties
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables.records import RECORDS, Record

_GROUP_AT_ONCE = 2000


def _selected(call: Call, txn: Txn, view: LaneView, request: Bounded, *, any_term: bool = False) -> Mask:
    mask = filters.select(txn, view, request, view.live, any_term=any_term)
    interval = windows.requested_interval(request, windows.Clock.of(request, call.node.config.settings.timezone))
    return mask & windows.find_window(view, interval) if interval else mask


def require_match(request: Bounded) -> None:
    if not (request.match or request.thread or request.source_type):
        raise invalid("`match` is empty; give at least one term, or list everything with e_timeline")


async def _matching(call: Call, request: Bounded, *, any_term: bool) -> Page:
    require_match(request)
    with call.views() as (txn, views):
        members = [Members(v, _selected(call, txn, v, request, any_term=any_term), v.ingested) for v in views]
        entries, cursor = list_page(txn, request, members, read_cursor(request, Stop), descending=True)
    return Page(srs=entries, next_cursor=cursor)


intersect = partial(_matching, any_term=False)
union = partial(_matching, any_term=True)


async def count(call: Call, request: Bounded) -> Total:
    with call.views() as (txn, views):
        return Total(sum(int(np.count_nonzero(_selected(call, txn, view, request))) for view in views))


async def traverse(call: Call, request: Traverse) -> Page:
    origin = Origin.of(call, request.sr_id)
    with call.views(origin.record.lane) as (txn, views):
        scores = {view.number: kinship(txn, view, origin) for view in views}

        def describe(entry: Entry, view: LaneView, doc: int, _content: str) -> None:
            entry.score = round(float(scores[view.number][doc]), 6)
            entry.shared = shared_properties(origin, entry.properties)

        members = [
            Members(v, _selected(call, txn, v, request) & (scores[v.number] > 0), (scores[v.number] * 1e12).astype(int))
            for v in views
        ]
        stop = read_cursor(request, Stop)
        entries, cursor = list_page(txn, request, members, stop, descending=True, describe=describe)
    return Page(srs=entries, next_cursor=cursor)


def _values(record: Record, by: str) -> dict[str, str]:
    """By the form in which they are compared."""
    if by in ("thread", "source_type", "lane") and (value := getattr(record, by)):
        return {value: value}
    return {fold(value): value for label, value in map(split_property, record.properties) if fold(label) == fold(by)}


async def group(call: Call, request: Group) -> Groups:
    """Largest group first. Values that differ only in case are one group, shown as first written."""
    with call.views() as (txn, views):
        places = [v.place(doc) for v in views for doc in np.flatnonzero(_selected(call, txn, v, request)).tolist()]
    sizes: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for start in range(0, len(places), _GROUP_AT_ONCE):
        with call.read() as txn:
            for record in filter(None, (RECORDS.get(txn, place) for place in places[start : start + _GROUP_AT_ONCE])):
                for key, value in _values(record, request.by).items():
                    sizes[key] += 1
                    spelling.setdefault(key, value)
        await asyncio.sleep(0)
    stop = read_cursor(request, tuple[int, str])
    rows = sorted(row for key, size in sizes.items() if (row := (-size, key)) and (stop is None or row > stop))
    page = rows[: request.page_size]
    cursor = write_cursor(request, page[-1]) if len(rows) > len(page) else None
    return Groups([GroupCount(spelling[key], -size) for size, key in page], cursor)
