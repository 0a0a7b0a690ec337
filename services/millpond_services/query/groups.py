"""`e_gather` `group`: counted from the columns and the property index, with a record read only to name a group."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millpond.wire.gather import Group, GroupCount, Groups
from millpond.wire.properties import split_property
from millpond.words import fold
from millpond_services.api.call import Call
from millpond_services.query.arrays import Docs, mask_of
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.query.labels import HASHED, labelled, spelling
from millpond_services.query.sets import selected
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings
from millpond_services.store.tables.records import RECORDS

type Found = Iterator[tuple[str, int, int, str]]
"""For each group: the form in which its value is compared, its size, its first document, and its property's term."""


async def group(call: Call, request: Group) -> Groups:
    """Largest group first. Values that differ only in case are one group, shown as first written."""
    with call.views() as (txn, views):
        chosen = [(view, np.flatnonzero(selected(call, txn, view, request))) for view in views]
    sizes: Counter[str] = Counter()
    firsts: dict[str, tuple[LaneView, int, str]] = {}
    for view, docs in chosen:
        parts = np.split(docs, docs.searchsorted([block << postings.WIDE_BITS for block in postings.blocks(view.size)]))
        for block, some in [(block, some) for block, some in enumerate(parts[1:]) if len(some)]:
            with call.read() as txn:
                for key, size, doc, term in _groups_in(txn, view, block, some, request.by):
                    sizes[key] += size
                    firsts.setdefault(key, (view, doc, term))
            await asyncio.sleep(0)
    stop = read_cursor(request, tuple[int, str])
    later = (row for key, size in sizes.items() if (row := (-size, key)) and (stop is None or row > stop))
    rows = heapq.nsmallest(request.page_size + 1, later)
    page, groups = rows[: request.page_size], []
    with call.read() as txn:
        for size, key in page:
            written = firsts[key][2] and spelling(txn, *firsts[key])
            groups.append(GroupCount(split_property(written)[1] if written else key, -size))
    return Groups(groups, write_cursor(request, page[-1]) if len(rows) > len(page) else None)


def _groups_in(txn: Txn, view: LaneView, block: int, docs: Docs, by: str) -> Found:
    """A record's own field comes before a property of that name."""
    if by == "lane":
        yield view.name, len(docs), int(docs[0]), ""
    elif by == "source_type":
        yield from _by_field(txn, view, docs, view.source[docs], by)
    elif by == "thread":
        threaded = docs[view.thread[docs] > 0]
        yield from _by_field(txn, view, threaded, view.thread[threaded], by)
        yield from _by_label(txn, view, block, docs[view.thread[docs] == 0], by)
    else:
        yield from _by_label(txn, view, block, docs, by)


def _by_field(txn: Txn, view: LaneView, docs: Docs, codes: NDArray[Any], field: str) -> Found:
    _, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    for doc, size in zip(docs[firsts].tolist(), sizes.tolist(), strict=True):
        if value := getattr(RECORDS.get(txn, view.place(doc)), field, None):
            yield value, size, doc, ""


def _by_label(txn: Txn, view: LaneView, block: int, docs: Docs, label: str) -> Found:
    rows = list(labelled(txn, view, block, label))
    if not (rows and len(docs)):
        return
    counts, found = postings.unpack([packed for _, packed in rows])
    holders, starts = found["doc"] - np.intp(first := block << postings.WIDE_BITS), counts.cumsum() - counts
    held = mask_of(1 << postings.WIDE_BITS, docs - first)[holders]
    firsts = first + np.minimum.reduceat(np.where(held, holders, view.size), starts)
    sizes = np.add.reduceat(held, starts, dtype=np.intp)
    for (term, _), size, doc in zip(rows, sizes.tolist(), firsts.tolist(), strict=True):
        if size and (text := spelling(txn, view, doc, term) if term.startswith(HASHED) else term):
            yield fold(split_property(text)[1]), size, doc, term
