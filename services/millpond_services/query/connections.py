"""Connections between records. Each is a reserved property of the record that it starts from."""

import numpy as np

from millpond.wire.properties import LINK, Connection, is_link, split_property
from millpond_services.query.filters import holders
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings, records
from millpond_services.store.tables.lanes import split_place
from millpond_services.store.tables.records import Record


def connections_from(record: Record) -> list[Connection]:
    links = map(split_property, filter(is_link, record.properties))
    return [Connection(record.sr_id, label.removeprefix(LINK), target) for label, target in links]


def connections(txn: Txn, view: LaneView, record: Record) -> list[tuple[int, Connection]]:
    """From the record and to it, each with the document number of its other end, which is a live record of `view`."""
    found = []
    for connection in connections_from(record):
        if place := records.locate(txn, connection.target):
            lane, doc = split_place(place)
            if lane == view.number and view.live[doc]:
                found.append((doc, connection))
    # The words of property values are indexed, and an id is such a word.
    for doc in np.flatnonzero(holders(txn, view, record.sr_id, postings.VALUE) & view.live).tolist():
        theirs = connections_from(records.RECORDS.require(txn, view.place(doc)))
        found += [(doc, connection) for connection in theirs if connection.target == record.sr_id]
    return found
