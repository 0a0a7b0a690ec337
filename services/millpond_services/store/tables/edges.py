"""The edge index: which records have a property, and which words their property values hold."""

from functools import lru_cache

from millpond.bus.commit import Command
from millpond.wire.properties import split_property
from millpond.words import FUNCTION_WORDS, bounded, fold, words
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.steps import Step
from millpond_services.store.tables import linking_lanes, postings, progress, records

COMPONENT = "agent_properties"
_DONE = Step("done", "")


class IndexEdges(Command[bool], frozen=True, gc=False):
    """Indexes the record's current properties. Yields whether later components have work on it."""

    sr_id: str


@lru_cache(maxsize=1024)
def property_term(text: str) -> str:
    """The same for two properties that differ only in case, or in the spaces around label and value."""
    return bounded(fold(":".join(split_property(text))))


@lru_cache(maxsize=1024)
def _value_terms(text: str) -> dict[str, int]:
    found = words(split_property(text)[1])
    telling = max(1, sum(word not in FUNCTION_WORDS for word, _ in found))
    return {term: telling for _, term in found}


def index_edges(txn: Txn, command: IndexEdges) -> bool:
    if (place := records.locate(txn, command.sr_id)) is None:
        return False
    row = progress.PROGRESS.require(txn, place)
    if row.steps[COMPONENT] == _DONE:
        return row.next_step is not None
    properties = records.RECORDS.require(txn, place).properties
    values: dict[str, int] = {}
    for text in properties:
        for term, size in _value_terms(text).items():
            values[term] = min(size, values.get(term, size))
    postings.index(txn, place, postings.PROPERTY, terms := dict.fromkeys(map(property_term, properties), 1))
    linking_lanes.note(txn, place, terms)
    postings.index(txn, place, postings.VALUE, values)
    return progress.settle(txn, place, row, COMPONENT, _DONE)


PART = Part(commands={IndexEdges: index_edges})
