"""`match`, `thread` and `source_type` as a mask over a lane. Filters apply before any ranking or cut."""

import numpy as np

from millpond.wire.common import Filtered
from millpond.wire.gather import Find
from millpond.words import terms
from millpond_services.query.arrays import Mask, mask_of
from millpond_services.query.views import LaneView
from millpond_services.query.windows import Interval, find_window
from millpond_services.store.database import Txn
from millpond_services.store.tables import columns, postings
from millpond_services.store.tables.edges import property_term


def holders(txn: Txn, view: LaneView, term: str, *spaces: bytes) -> Mask:
    (packed,) = postings.read(txn, view.number, [term], *spaces)
    return mask_of(view.size, np.frombuffer(packed, postings.POSTING)["doc"])


def _matching(txn: Txn, view: LaneView, text: str) -> Mask:
    if ":" in text:
        return holders(txn, view, property_term(text), postings.PROPERTY)
    each = [holders(txn, view, term, postings.WORD, postings.TAG, postings.VALUE) for term in set(terms(text))]
    # A term with no word in it holds for no record, rather than being dropped.
    return np.logical_and.reduce(each) if each else np.zeros(view.size, bool)


def select(txn: Txn, view: LaneView, request: Filtered, among: Mask, *, any_term: bool = False) -> Mask:
    """The records of `among` that pass. The result may be `among` itself."""
    if request.match:
        matched = _matching(txn, view, request.match[0])
        for text in request.match[1:]:
            (np.logical_or if any_term else np.logical_and)(matched, _matching(txn, view, text), out=matched)
        among = among & matched
    if request.thread is not None:
        among = among & (view.thread == (columns.thread_number(txn, view.number, request.thread) or -1))
    if request.source_type is not None:
        among = among & (view.source == columns.source_code(request.source_type))
    return among


def allowed_for_find(txn: Txn, view: LaneView, request: Find, interval: Interval | None) -> Mask:
    allowed = select(txn, view, request, view.live if request.include_superseded else view.current)
    return allowed & find_window(view, interval) if interval else allowed
