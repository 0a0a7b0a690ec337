"""The inverted index: for each lane and term, the documents that hold it.

A key is lane, block of documents, space and term. With the block ahead of the term, new records change only the newest
block's pages, however large the lane is. A value is an unordered array of `POSTING`.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from millpond_services.store.database import Buffer, Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import lanes

WORD = b"w"
"""Terms of the content, weighted by their count."""
TAG = b"t"
"""Terms of the tags that the record's own words do not already give."""
PROPERTY = b"p"
"""Whole properties, folded."""
VALUE = b"v"
"""Terms of the property values, weighted by the number of terms in their value."""

POSTING = np.dtype([("doc", "<u4"), ("weight", "<u2")])
_pack = struct.Struct("<IH").pack
BLOCK_BITS = 14

POSTINGS = Table("postings", bytes)
INDEXED = Table("indexed_terms", list[str])


def _block(lane: bytes, block: int, space: bytes) -> bytes:
    return lane + block.to_bytes(4) + space


class _Changes(Buffer):
    def __init__(self, txn: Txn) -> None:
        super().__init__(txn)
        self.added: dict[bytes, dict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
        self.removed: dict[bytes, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))

    def remove(self, block: bytes, term: str, doc: int) -> None:
        self.removed[block][term].append(doc)
        if added := self.added[block][term]:
            added[:] = [_without(b"".join(added), [doc])]

    def flush(self) -> None:
        # In key order, a cursor mostly finds the next key on the page that it is on.
        cursor = POSTINGS.cursor(self.txn)
        for block, terms in self.added.items():
            removed = self.removed[block]
            for term in sorted(terms):
                key = block + term.encode()
                stored = cursor.get(key, b"")
                if term in removed:
                    stored = _without(stored, removed[term])
                if value := stored + b"".join(terms[term]):
                    cursor.put(key, value)
                else:
                    POSTINGS.delete(self.txn, key)


def _without(packed: bytes, docs: list[int]) -> bytes:
    rows = np.frombuffer(packed, POSTING)
    return rows[rows["doc"] != docs[0] if len(docs) == 1 else ~np.isin(rows["doc"], docs)].tobytes()


def index(txn: Txn, place: bytes, space: bytes, weights: Mapping[str, int]) -> None:
    """Replaces the record's terms in one space."""
    doc = int.from_bytes(place[4:])
    block = _block(place[:4], doc >> BLOCK_BITS, space)
    changes = txn.buffer(_Changes)
    for term in (old := INDEXED.get(txn, place + space)) or ():
        changes.remove(block, term, doc)
    if weights:
        INDEXED.put(txn, place + space, list(weights))
        added, once = changes.added[block], _pack(doc, 1)
        for term, weight in weights.items():
            added[term].append(once if weight == 1 else _pack(doc, min(weight, 0xFFFF)))
    elif old:
        INDEXED.delete(txn, place + space)


def read(txn: Txn, lane: int, documents: int, term: str, *spaces: bytes) -> bytes:
    """The term's packed postings in a lane of that many documents, those of deleted records included."""
    name = term.encode()
    keys = [block + name for block in _prefixes(lane, blocks(documents), spaces)]
    return b"".join(POSTINGS.values(txn, keys))


def blocks(documents: int) -> range:
    """The numbers of the blocks in a lane of that many documents."""
    return range((documents >> BLOCK_BITS) + 1)


@lru_cache(maxsize=64)
def _prefixes(lane: int, numbers: range, spaces: tuple[bytes, ...]) -> list[bytes]:
    return [_block(lanes.lane_prefix(lane), block, space) for block in numbers for space in spaces]


def terms_in(txn: Txn, lane: int, block: int, space: bytes, prefix: str, start: str) -> Iterator[tuple[str, bytes]]:
    """In order from `start`, one block's terms that begin with `prefix`, each with its packed postings."""
    head = _block(lanes.lane_prefix(lane), block, space)
    rows = POSTINGS.scan(txn, head + prefix.encode(), head + start.encode())
    return ((key[len(head) :].decode(), packed) for key, packed in rows)


PART = Part([POSTINGS, INDEXED])
