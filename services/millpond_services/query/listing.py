"""Pages through the records of several lanes in the order of a number, such as a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from millpond.wire.common import Entry, Paged
from millpond_services.query.arrays import Mask
from millpond_services.query.cursors import write_cursor
from millpond_services.query.entries import with_excerpt
from millpond_services.query.excerpts import opening
from millpond_services.query.views import LaneView
from millpond_services.query.windows import Times
from millpond_services.store.database import Txn
from millpond_services.store.tables import records

_SAMPLE_EVERY = 211


class Stop(Struct, frozen=True, array_like=True):
    """The last entry of a page. The next starts after it, whatever was written since."""

    rank: int
    lane: int
    doc: int
    now: str | None = None


@dataclass
class Members:
    view: LaneView
    mask: Mask
    ranks: Times


def list_page(
    txn: Txn,
    request: Paged,
    members: list[Members],
    stop: Stop | None,
    *,
    descending: bool,
    now: str | None = None,
    describe: Callable[[Entry, LaneView, int, str], None] | None = None,
) -> tuple[list[Entry], str | None]:
    """`describe` may add to each entry, given its lane, document number and content."""
    sign = -1 if descending else 1
    rows = [
        (sign * int(each.ranks[doc]), sign * each.view.number, sign * doc, each.view)
        for each in members
        for doc in _first(each, stop, sign, request.page_size + 1)
    ]
    rows.sort(key=lambda row: row[:3])
    entries = []
    for _, _, signed_doc, view in rows[: request.page_size]:
        place = view.place(doc := sign * signed_doc)
        record = records.RECORDS.require(txn, place)
        content = records.content_of(txn, place, record)
        entries.append(with_excerpt(record, content, opening(content)))
        if describe:
            describe(entries[-1], view, doc, content)
    if len(rows) <= request.page_size:
        return entries, None
    rank, lane, doc, _ = rows[request.page_size - 1]
    return entries, write_cursor(request, Stop(sign * rank, sign * lane, sign * doc, now))


def _first(members: Members, stop: Stop | None, sign: int, count: int) -> list[int]:
    mask, ranks = members.mask, members.ranks
    if stop:
        later = ranks > stop.rank if sign > 0 else ranks < stop.rank
        tied = np.flatnonzero(ranks == stop.rank)
        lanes_apart = sign * (members.view.number - stop.lane)
        later[tied] = lanes_apart > 0 if lanes_apart else sign * tied > sign * stop.doc
        mask = mask & later
    # The page lies within the sample's first `count`, so most of a large lane is never gathered or sorted.
    sample = np.sort(sign * ranks[::_SAMPLE_EVERY][mask[::_SAMPLE_EVERY]])
    if len(sample) >= count:
        edge = sign * sample[count - 1]
        mask = mask & (ranks <= edge if sign > 0 else ranks >= edge)
    docs = np.flatnonzero(mask)
    keys = sign * ranks[docs]
    if len(docs) > count:
        near = keys <= np.partition(keys, count - 1)[count - 1]
        docs, keys = docs[near], keys[near]
    first: list[int] = docs[np.lexsort((sign * docs, keys))[:count]].tolist()
    return first
