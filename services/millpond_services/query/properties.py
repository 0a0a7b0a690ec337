"""`e_property`'s reads."""

import heapq
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from millpond.errors import invalid
from millpond.wire.common import Page
from millpond.wire.properties import GENERAL, FindByProperty, ListProperties, PropertyList, split_property
from millpond_services.api.call import Call
from millpond_services.query import filters
from millpond_services.query.arrays import Docs, Mask, mask_of
from millpond_services.query.connections import connections
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.query.labels import has_label, labelled, spelling
from millpond_services.query.listing import Members, Stop, list_page
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings


def _in_use(txn: Txn, view: LaneView, label: str | None, start: str = "") -> Iterator[tuple[str, LaneView, Docs]]:
    """In order from `start`, the terms of live records' properties with that label, once for each block of holders."""
    scans = [labelled(txn, view, block, label, start) for block in postings.blocks(view.size)]
    for term, packed in heapq.merge(*scans):
        docs = np.frombuffer(packed, postings.POSTING)["doc"].astype(np.intp)
        if len(docs := docs[view.live[docs]]):
            yield term, view, docs


async def list_properties(call: Call, request: ListProperties) -> PropertyList:
    if request.sr_id is None:
        return _of_lanes(call, request)
    with call.read() as txn:
        _, record = call.record(txn, request.sr_id)
    with call.views(record.lane) as (txn, views):
        linked = [each for view in views if view.name == record.lane for _, each in connections(txn, view, record)]
    return PropertyList([text for text in record.properties if has_label(text, request.label)], record.sr_id, linked)


def _of_lanes(call: Call, request: ListProperties) -> PropertyList:
    start, found = read_cursor(request, str) or "", []
    with call.views() as (txn, views):
        merged = heapq.merge(*(_in_use(txn, view, request.label, start) for view in views), key=itemgetter(0))
        for term, group in islice(groupby(merged, itemgetter(0)), request.page_size + 1):
            rows = list(group)
            text = spelling(txn, rows[0][1], int(rows[0][2].min()), term) or term
            found.append((term, text, sum(len(docs) for _, _, docs in rows)))
    page = found[: request.page_size]
    cursor = write_cursor(request, found[-1][0]) if len(found) > len(page) else None
    return PropertyList([text for _, text, _ in page], counts=[count for _, _, count in page], next_cursor=cursor)


async def find(call: Call, request: FindByProperty) -> Page:
    """Newest first."""
    wanted = [":".join(split_property(text)) for text in request.properties]
    if request.value is not None:
        wanted.append(f"{request.label or GENERAL}:{request.value}")
    if not (wanted or request.label or request.match):
        raise invalid("give `properties`, or a `label` with or without its `value`")
    asked = replace(request, match=[*request.match, *wanted])

    def among(txn: Txn, view: LaneView) -> Mask:
        if request.label is None or request.value is not None:
            return view.live
        rows = (row for block in postings.blocks(view.size) for _, row in labelled(txn, view, block, request.label))
        return view.live & mask_of(view.size, np.frombuffer(b"".join(rows), postings.POSTING)["doc"])

    with call.views() as (txn, views):
        members = [Members(view, filters.select(txn, view, asked, among(txn, view)), view.ingested) for view in views]
        entries, cursor = list_page(txn, request, members, read_cursor(request, Stop), descending=True)
    return Page(srs=entries, next_cursor=cursor)
