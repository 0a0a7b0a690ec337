"""The lanes in which a record may link to an entity, so that a walk need not look in every lane.

A key is three bytes of a hash of the link, then the lane. It names too many lanes and never too few, and tells nothing
of an erased record, so no row is ever removed.
"""

from collections.abc import Iterable
from zlib import crc32

from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part

LABEL = "entity"
LINKING_LANES = Table("linking_lanes", bytes)


def _prefix(term: str) -> bytes:
    return crc32(term.encode()).to_bytes(4)[:3]


def note(txn: Txn, place: bytes, terms: Iterable[str]) -> None:
    """`terms` are those of all the record's properties."""
    for term in terms:
        if term.startswith(f"{LABEL}:"):
            LINKING_LANES.put(txn, _prefix(term) + place[:4], b"")


def lanes_with(txn: Txn, term: str) -> list[int]:
    return [int.from_bytes(key[-4:]) for key, _ in LINKING_LANES.scan(txn, _prefix(term))]


PART = Part([LINKING_LANES])
