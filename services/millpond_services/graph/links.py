"""The link between memory and the graph: a record's property `entity:<id>`."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from millpond.errors import too_large
from millpond.wire.properties import split_property
from millpond_services.graph.ids import is_entity_id
from millpond_services.store.database import Txn
from millpond_services.store.tables import lanes, postings
from millpond_services.store.tables.edges import property_term
from millpond_services.store.tables.entity_edges import INCOMING, OUTGOING, edges_of
from millpond_services.store.tables.linking_lanes import LABEL, lanes_with
from millpond_services.store.tables.records import RECORDS, Record

_BRIDGES = 256
_MAX_READS = 500_000


def link(entity: str) -> str:
    return f"{LABEL}:{entity}"


def linked_entities(record: Record) -> list[str]:
    pairs = map(split_property, record.properties)
    return sorted({value for label, value in pairs if label.lower() == LABEL and is_entity_id(value)})


def bridged_properties(txn: Txn, record: Record) -> list[str]:
    """Links to the entities one stored edge away from the record's own. Only for callers that may see entities."""
    own = linked_entities(record)
    edges = (edge for table in (OUTGOING, INCOMING) for entity in own for edge in edges_of(txn, table, entity))
    return [link(far) for far in dict.fromkeys(far for far, _ in islice(edges, _BRIDGES)) if far not in own]


class LinkedRecords:
    """Finds the records that link to an entity, in the named lanes or in all."""

    def __init__(self, txn: Txn, names: Iterable[str] | None) -> None:
        self._txn = txn
        self._reads = 0
        self._lanes = None if names is None else {row.number for n in names if (row := lanes.find_lane(txn, n))}

    def of(self, entity: str) -> Iterator[str]:
        term = property_term(link(entity))
        for lane in lanes_with(self._txn, term):
            if self._lanes is not None and lane not in self._lanes:
                continue
            (packed,) = postings.read(self._txn, lane, [term], postings.PROPERTY)
            self._reads += 1 + len(packed) // postings.POSTING.itemsize
            if self._reads > _MAX_READS:
                raise too_large(
                    "the walk meets too many lanes or records; name `lanes` or `predicates`, or lower `depth`"
                )
            for doc in np.frombuffer(packed, postings.POSTING)["doc"].tolist():
                record = RECORDS.get(self._txn, lanes.place_of(lane, doc))
                # The index ignores case, and ids do not.
                if record and not record.deleted and entity in linked_entities(record):
                    yield record.sr_id
