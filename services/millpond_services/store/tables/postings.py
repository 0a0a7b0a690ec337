"""The inverted index: for each lane, space and term, the documents that hold it.

A key is lane, space, block of documents and term, and a value is an unordered array of `POSTING`. New postings go to a
narrow block, so a write changes few pages however large the lane is. The newest few stay narrow. Each write moves some
rows of older ones to wide blocks, so a term has few rows to look up.
"""

import heapq
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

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
NARROW_BITS, WIDE_BITS = 12, 15
_NARROW, _WIDE = b"n", b"w"
_KEPT_NARROW = 8
"""Blocks before the newest. Most changes are to recent records, and most lanes never need a wide block."""


class Front(Struct, frozen=True, array_like=True, gc=False):
    """The narrow blocks that may hold rows."""

    oldest: int = 0
    newest: int = 0

    @property
    def kept(self) -> int:
        """The first that stays narrow. Wide blocks hold only documents that come before it."""
        return max(0, self.newest - _KEPT_NARROW)


POSTINGS = Table("postings", bytes)
FRONTS = Table("posting_fronts", Front)
"""By lane and space. A lane that fits its first block has no row."""
INDEXED = Table("indexed_terms", list[str])
_FIRST = Front()


def _narrow(index: bytes, number: int) -> bytes:
    return index + _NARROW + number.to_bytes(3)


def _wide(index: bytes, narrow_number: int) -> bytes:
    return index + _WIDE + (narrow_number >> WIDE_BITS - NARROW_BITS).to_bytes(3)


class _Changes(Buffer):
    """The rows come out the same wherever the transactions end."""

    def __init__(self, txn: Txn) -> None:
        super().__init__(txn)
        self.added: dict[bytes, dict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
        self._removed: dict[bytes, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._fronts: dict[bytes, Front] = {}

    def remove(self, block: bytes, terms: list[str], doc: int) -> None:
        for term in terms:
            self._removed[block][term].append(doc)
            if added := self.added[block][term]:
                added[:] = [_without(b"".join(added), [doc])]

    def front(self, index: bytes) -> Front:
        if (front := self._fronts.get(index)) is None:
            front = self._fronts[index] = FRONTS.get(self.txn, index) or _FIRST
        return front

    def advance(self, index: bytes, front: Front, count: int) -> None:
        """Sets the front, after moving up to `count` rows out of the narrow blocks that are not kept."""
        oldest = front.oldest
        while count and oldest < front.kept:
            self._write(block := _narrow(index, oldest))
            rows = list(islice(POSTINGS.scan(self.txn, block), count))
            added = self.added[_wide(index, oldest)]
            for key, packed in rows:
                added[key[len(block) :].decode()].append(packed)
                POSTINGS.delete(self.txn, key)
            count -= len(rows)
            oldest += count > 0
        if (front := Front(oldest, front.newest)) != self._fronts[index]:
            FRONTS.put(self.txn, index, front)
            self._fronts[index] = front

    def flush(self) -> None:
        for block in list(self.added):
            self._write(block)

    def _write(self, block: bytes) -> None:
        terms, removed = self.added.pop(block, {}), self._removed.pop(block, {})
        # In key order, a cursor mostly finds the next key on the page that it is on.
        cursor = POSTINGS.cursor(self.txn)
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
    """By slices: picking rows of six bytes out of an array takes ten times as long."""
    held, size = np.frombuffer(packed, POSTING)["doc"], POSTING.itemsize
    gone = (np.flatnonzero(held == docs[0] if len(docs) == 1 else np.isin(held, docs)) * size).tolist()
    return b"".join([packed[start + size : end] for start, end in zip([-size, *gone], [*gone, None], strict=True)])


def index(txn: Txn, place: bytes, space: bytes, weights: Mapping[str, int]) -> None:
    """Replaces the record's terms in one space."""
    doc, index, changes = int.from_bytes(place[4:]), place[:4] + space, txn.buffer(_Changes)
    front, number = changes.front(index), doc >> NARROW_BITS
    kept = front.kept
    if old := INDEXED.get(txn, place + space):
        if number >= front.oldest:
            changes.remove(_narrow(index, number), old, doc)
        if number < kept:
            changes.remove(_wide(index, number), old, doc)
    if not weights:
        if old:
            INDEXED.delete(txn, place + space)
        return
    INDEXED.put(txn, place + space, list(weights))
    added, once = changes.added[(_wide if number < kept else _narrow)(index, number)], _pack(doc, 1)
    for term, weight in weights.items():
        added[term].append(once if weight == 1 else _pack(doc, min(weight, 0xFFFF)))
    # A block has no more rows than postings, so moving a row for each new posting keeps up.
    if number > front.newest or front.oldest < kept:
        changes.advance(index, Front(front.oldest, max(number, front.newest)), len(weights))


@lru_cache(maxsize=256)
def _blocks(index: bytes, front: Front) -> dict[int, list[bytes]]:
    """By the number of a wide block, those that hold its documents."""
    step = 1 << WIDE_BITS - NARROW_BITS
    blocks = {number // step: [_wide(index, number)] for number in range(0, front.kept, step)}
    for number in range(front.oldest, front.newest + 1):
        blocks.setdefault(number // step, []).append(_narrow(index, number))
    return blocks


def _blocks_of(txn: Txn, lane: int, space: bytes) -> dict[int, list[bytes]]:
    index = lanes.lane_prefix(lane) + space
    return _blocks(index, FRONTS.get(txn, index) or _FIRST)


def read(txn: Txn, lane: int, terms: Sequence[str], *spaces: bytes) -> list[bytes]:
    """Each term's packed postings, those of deleted records included."""
    blocks = [block for space in spaces for some in _blocks_of(txn, lane, space).values() for block in some]
    return [b"".join(POSTINGS.values(txn, [block + name for block in blocks])) for name in map(str.encode, terms)]


def unpack(each: Sequence[bytes]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """How many postings each has, and all of them end to end."""
    counts = np.array([len(packed) // POSTING.itemsize for packed in each], np.intp)
    return counts, np.frombuffer(b"".join(each), POSTING)


def blocks(documents: int) -> range:
    """The numbers of the wide blocks in a lane of that many documents."""
    return range((documents >> WIDE_BITS) + 1)


def terms_in(txn: Txn, lane: int, block: int, space: bytes, prefix: str, start: str) -> Iterator[tuple[str, bytes]]:
    """In order from `start`, a wide block's terms that begin with `prefix`, each with packed postings.

    A term comes more than once while some of its postings are in narrow blocks.
    """

    def rows(head: bytes) -> Iterator[tuple[str, bytes]]:
        scan = POSTINGS.scan(txn, head + prefix.encode(), head + start.encode())
        return ((key[len(head) :].decode(), packed) for key, packed in scan)

    return heapq.merge(*map(rows, _blocks_of(txn, lane, space).get(block, ())))


PART = Part([POSTINGS, FRONTS, INDEXED])
