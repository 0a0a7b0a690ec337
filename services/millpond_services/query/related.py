"""Records that share properties with a given one."""

from dataclasses import dataclass

import numpy as np

from millpond_services.api.call import Call
from millpond_services.graph.links import bridged_properties
from millpond_services.query.arrays import Scores
from millpond_services.query.connections import connections
from millpond_services.query.keywords import Matches
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings
from millpond_services.store.tables.edges import property_term
from millpond_services.store.tables.lanes import split_place
from millpond_services.store.tables.records import Record

_BRIDGE_SHARE = 0.5


@dataclass
class Origin:
    place: bytes
    record: Record
    bridges: list[str]
    """Links to the neighbours of the entities that the record links to."""

    @classmethod
    def of(cls, call: Call, sr_id: str) -> Origin:
        with call.read() as txn:
            place, record = call.record(txn, sr_id)
            # Entities belong to no lane, so a lane-limited key learns nothing through them.
            return cls(place, record, bridged_properties(txn, record) if call.grant.lanes is None else [])


def kinship(txn: Txn, view: LaneView, origin: Origin) -> Scores:
    """For each of the lane's records, how rare the rarest property is that it shares; further ones break ties."""
    own = dict.fromkeys(map(property_term, origin.record.properties))
    shared = Matches(txn, view, list(own | dict.fromkeys(map(property_term, origin.bridges))), postings.PROPERTY)
    parts = shared.rarity[shared.term] * np.where(shared.term < len(own), 1, _BRIDGE_SHARE)
    scores = np.zeros(view.size)
    np.maximum.at(scores, shared.doc, parts)
    scores += shared.summed(parts) / 10_000
    # A connection was made on purpose, so it outranks any property that two records happen to share.
    scores[[doc for doc, _ in connections(txn, view, origin.record)]] += scores.max(initial=0) + 1
    lane, doc = split_place(origin.place)
    if lane == view.number:
        scores[doc] = 0
    return scores


def shared_properties(origin: Origin, others: list[str]) -> list[str]:
    theirs = set(map(property_term, others))
    return [text for text in [*origin.record.properties, *origin.bridges] if property_term(text) in theirs]
