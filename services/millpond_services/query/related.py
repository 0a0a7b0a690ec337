"""Records that share properties with a given one."""

import numpy as np

from millpond_services.query.arrays import Scores
from millpond_services.query.keywords import Matches
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings
from millpond_services.store.tables.edges import property_term
from millpond_services.store.tables.lanes import split_place
from millpond_services.store.tables.records import Record


def kinship(txn: Txn, view: LaneView, place: bytes, record: Record) -> Scores:
    """For each of the lane's records, how rare the rarest property is that it shares; further ones break ties."""
    shared = Matches(txn, view, list(dict.fromkeys(map(property_term, record.properties))), postings.PROPERTY)
    parts = shared.rarity[shared.term]
    scores = np.zeros(view.size)
    np.maximum.at(scores, shared.doc, parts)
    scores += shared.summed(parts) / 10_000
    lane, doc = split_place(place)
    if lane == view.number:
        scores[doc] = 0
    return scores


def shared_properties(record: Record, others: list[str]) -> list[str]:
    theirs = set(map(property_term, others))
    return [text for text in record.properties if property_term(text) in theirs]
