"""What the extractors returned, in one row for each record."""

import struct

import numpy as np
from msgspec import Struct

from millpond.bus.commit import Command
from millpond.wire.common import Span
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import lanes, postings, progress
from millpond_services.store.tables.progress import Ticket

SPAN = np.dtype([("doc", "<u4"), ("start", "<i8"), ("end", "<i8"), ("calendar", "?")])
"""Instants or, where `calendar` is set, wall-clock times that are the same in every zone."""
_pack_span = struct.Struct("<Iqq?").pack


class Tagging(Struct, frozen=True, array_like=True, gc=False):
    tags: list[str]
    terms: list[str]
    """The tags' keyword terms, less those that the record's own words give."""
    spans: list[Span]
    bounds: list[tuple[int, int, bool]]
    """The distinct spans as (start, end, calendar)."""


class Tag(Command[bool], frozen=True, gc=False):
    ticket: Ticket
    tagging: Tagging


TAGS = Table("tags", dict[str, Tagging])
SPANS = Table("spans", bytes)
_NOTHING = Tagging([], [], [], [])


def tag(txn: Txn, command: Tag) -> bool:
    if (found := progress.awaited(txn, command.ticket)) is None:
        return True
    place, new = found[0], command.tagging
    row = TAGS.get(txn, place) or {}
    old = row.get(command.ticket.component, _NOTHING)
    if new != old:
        row[command.ticket.component] = new
        TAGS.put(txn, place, row)
        if new.terms != old.terms:
            postings.index(txn, place, postings.TAG, {term: 1 for each in row.values() for term in each.terms})
        if new.bounds != old.bounds:
            doc = lanes.split_place(place)[1]
            SPANS.put(txn, place, b"".join(_pack_span(doc, *span) for each in row.values() for span in each.bounds))
            lanes.touch(txn, SPANS.name, place)
    return progress.finish(txn, *found, command.ticket)


def drop(txn: Txn, place: bytes) -> None:
    if TAGS.delete(txn, place):
        postings.index(txn, place, postings.TAG, {})
        SPANS.delete(txn, place)
        lanes.touch(txn, SPANS.name, place)


PART = Part([TAGS, SPANS], {Tag: tag})
