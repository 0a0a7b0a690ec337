"""Reads the property index by label."""

import heapq
from collections.abc import Iterator

import numpy as np

from millpond.wire.properties import split_property
from millpond.words import fold
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings
from millpond_services.store.tables.edges import property_term
from millpond_services.store.tables.records import RECORDS

HASHED = "#"
"""Starts the term of a property that is too long for an index key."""


def has_label(text: str, label: str | None) -> bool:
    return label is None or fold(split_property(text)[0]) == fold(label)


def spelling(txn: Txn, view: LaneView, doc: int, term: str) -> str:
    """Empty while the index is a step behind the record."""
    record = RECORDS.get(txn, view.place(doc))
    return next((text for text in record.properties if property_term(text) == term), "") if record else ""


def labelled(txn: Txn, view: LaneView, block: int, label: str | None, start: str = "") -> Iterator[tuple[str, bytes]]:
    """In order from `start`, one block's terms of properties with that label, each with its packed postings."""

    def terms(prefix: str) -> Iterator[tuple[str, bytes]]:
        return postings.terms_in(txn, view.number, block, postings.PROPERTY, prefix, start)

    def fits(row: tuple[str, bytes]) -> bool:
        texts = (spelling(txn, view, int(doc), row[0]) for doc in np.frombuffer(row[1], postings.POSTING)["doc"])
        return has_label(next(filter(None, texts), ""), label)

    if label is None:
        return terms("")
    hashed, prefix = filter(fits, terms(HASHED)), property_term(f"{label}:")
    return hashed if prefix.startswith(HASHED) else heapq.merge(hashed, terms(prefix))
