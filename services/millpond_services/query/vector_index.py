"""A FAISS index over one lane's vectors of one model. It scans flat, so a filter never costs recall."""

from itertools import batched

import numpy as np

from millpond_services.query.arrays import NO_DOCS, Docs, Mask, Scores, best, distinct, grown, mask_of, rows_of
from millpond_services.query.codes import codes_fitted_to, scan, whole_vectors
from millpond_services.store.database import Txn
from millpond_services.store.tables import lanes
from millpond_services.store.tables.vectors import VECTORS, Model
from millpond_services.vector_rows import Vector, to_unit, unpack

EXACT_ROWS = 8192
"""Up to this many chunks the index holds whole vectors. Past it, codes of one bit a dimension, re-scored from LMDB."""
_SAMPLE = 2048
_GROWTH = 4
"""The codes are fitted again once the lane is this many times the size that they were fitted to."""
_OVERFETCH, _MOST_OVERFETCH, _ROWS_PER_OVERFETCH = 4, 16, 160_000
"""The more rows there are, the more of them the codes put ahead of a close one by chance."""
_SLACK = 1.3
"""Allowed rows are not spread evenly among the closest."""
_ROWS_PER_KEPT = 48
"""Keeping more than one row in this many from a plain scan takes longer than a scan under a filter."""
_FEW_ALLOWED = 16
_ROUNDS = 4
_LOAD_AT_ONCE = 8192


class VectorIndex:
    def __init__(self, txn: Txn, model: Model, lane: int, documents: int) -> None:
        self.outdated: set[int] = set()
        self._model = model
        self._lane = lane
        self._exact = True
        self._fitted_rows = 0
        self._index = whole_vectors(model.width)
        self._owners: Docs = NO_DOCS
        self._alive: Mask = np.zeros(0, bool)
        self._first: Docs = NO_DOCS
        self._chunks: Docs = NO_DOCS
        self._dead_rows = 0
        self._make_room(documents)
        self._load(txn, None)

    @property
    def memory(self) -> int:
        return int(self._index.ntotal * (self._index.code_size + 32))

    @property
    def worn(self) -> bool:
        """FAISS renumbers on removal, so replaced rows are only masked until a rebuild pays.

        Whole vectors are large and few, so theirs pays sooner.
        """
        rows = self._index.ntotal
        most_dead = 8 + rows // (8 if self._exact else 2)
        return bool(self._dead_rows > most_dead or rows > _GROWTH * max(self._fitted_rows, EXACT_ROWS))

    def refresh(self, txn: Txn, documents: int) -> None:
        self._make_room(documents)
        if self.outdated:
            docs, self.outdated = self.outdated, set()
            rows = self._rows(np.fromiter(docs, np.intp))
            self._alive[rows] = False
            self._dead_rows += len(rows)
            self._chunks[list(docs)] = 0
            self._load(txn, docs)

    def _make_room(self, documents: int) -> None:
        self._first, self._chunks = grown(self._first, documents), grown(self._chunks, documents)

    def _load(self, txn: Txn, docs: set[int] | None) -> None:
        rows, was_exact = rows_of(txn, VECTORS, self._model.prefix, self._lane, docs), self._exact
        for some in batched(rows, _LOAD_AT_ONCE, strict=False):
            owners = np.array([doc for doc, _ in some])
            chunks = np.array([len(value) for _, value in some]) // self._model.width
            start, end = self._index.ntotal, self._index.ntotal + int(chunks.sum())
            self._first[owners], self._chunks[owners] = start + np.cumsum(chunks) - chunks, chunks
            self._owners, self._alive = grown(self._owners, end), grown(self._alive, end)
            self._owners[start:end], self._alive[start:end] = np.repeat(owners, chunks), True
            vectors = unpack(b"".join([value for _, value in some]), self._model.width)
            if self._exact and end > EXACT_ROWS:
                vectors = np.concatenate([self._index.reconstruct_n(0, start), vectors])
                self._exact, self._index = False, codes_fitted_to(self._sample(txn, vectors))
            self._index.add(vectors)
        if was_exact:
            self._fitted_rows = self._index.ntotal

    def _sample(self, txn: Txn, first: Vector) -> Vector:
        """Some of the first vectors, and others from all over the lane."""
        width, documents = self._model.width, len(self._chunks)
        spread = set(range(0, documents, max(1, documents // _SAMPLE)))
        others = [row[:width] for _, row in rows_of(txn, VECTORS, self._model.prefix, self._lane, spread)]
        return np.concatenate([first[:: len(first) // (_SAMPLE // 2)], unpack(b"".join(others), width)])

    def _rows(self, docs: Docs) -> Docs:
        chunks = self._chunks[docs]
        starts: Docs = (self._first[docs] - chunks.cumsum() + chunks).repeat(chunks)
        return starts + np.arange(len(starts))

    def _stored(self, txn: Txn, docs: Docs) -> Vector:
        if self._exact and len(docs):
            vectors: Vector = self._index.reconstruct_batch(self._rows(docs))
            return vectors
        prefix = self._model.prefix + lanes.lane_prefix(self._lane)
        keys = [prefix + doc.to_bytes(4) for doc in docs.tolist()]
        return unpack(b"".join(VECTORS.values(txn, keys)), self._model.width)

    def has(self, docs: Docs) -> Mask:
        return self._chunks[docs] > 0

    def chunk_cosines(self, txn: Txn, question: Vector, doc: int) -> Scores:
        return self._stored(txn, np.array([doc])) @ question if self._chunks[doc] else np.zeros(0)

    def cosines(self, txn: Txn, question: Vector, docs: Docs) -> tuple[Scores, Vector]:
        """For each document, its closest chunk's cosine and its chunks' mean direction; 0 if it has no vectors."""
        has = self.has(docs)
        chunks, vectors = self._chunks[docs[has]], self._stored(txn, docs[has])
        each, vectors = _closest(vectors @ question, chunks), _mean_directions(vectors, chunks)
        if len(chunks) == len(docs):
            return each, vectors
        closest, whole = np.zeros(len(docs), np.float32), np.zeros((len(docs), self._model.width), np.float32)
        closest[has], whole[has] = each, vectors
        return closest, whole

    def nearest(self, txn: Txn, question: Vector, *searches: tuple[Mask, int]) -> Docs:
        """For each search in turn, up to that many of the documents that it allows: those with the closest chunks.

        One plain scan serves every search that allows enough of its closest rows. The others get a scan of their own.
        """
        total = self._index.ntotal
        plans = [self._plan(allowed, count) for allowed, count in searches]
        kept = max((rows for wanted, rows in plans if rows <= 2 * wanted + total // _ROWS_PER_KEPT), default=0)
        ahead = scan(self._index, question, kept) if kept else NO_DOCS
        ahead = self._owners[ahead[self._alive[ahead]]]
        found = []
        for (allowed, count), (wanted, rows) in zip(searches, plans, strict=True):
            docs = distinct(owners := ahead[allowed[ahead]][:wanted])
            if not rows:
                docs = np.flatnonzero(allowed)
                docs = docs[self.has(docs)]
            elif len(owners) < wanted or 2 * len(docs) < wanted:
                docs = self._filtered(question, allowed, wanted)
            if len(docs) > count:
                docs = docs[best(_closest(self._stored(txn, docs) @ question, self._chunks[docs]), count)]
            found.append(docs)
        return np.concatenate(found)

    def _plan(self, allowed: Mask, count: int) -> tuple[int, int]:
        """How many allowed rows to find, and how many rows of a plain scan should hold them; 0 if it needs no scan."""
        documents, total = int(np.count_nonzero(allowed)), self._index.ntotal
        rows = (total - self._dead_rows) * documents // max(1, len(allowed))
        wanted = count if self._exact else count * min(_MOST_OVERFETCH, _OVERFETCH + rows // _ROWS_PER_OVERFETCH)
        if documents <= count or not total:
            return wanted, 0
        return wanted, wanted if rows == total else int(_SLACK * wanted * total / max(1, rows))

    def _filtered(self, question: Vector, allowed: Mask, wanted: int) -> Docs:
        total, found = self._index.ntotal, NO_DOCS
        if np.count_nonzero(allowed) < len(allowed) // _FEW_ALLOWED:
            among = mask_of(total, self._rows(np.flatnonzero(allowed)))
        else:
            among = self._alive[:total] & allowed[self._owners[:total]]
        # One long record can fill a round with its own chunks.
        for _ in range(_ROUNDS):
            rows = scan(self._index, question, wanted, among)
            docs = distinct(self._owners[rows])
            found = np.concatenate([found, docs])
            if len(rows) < wanted or 2 * len(found) >= wanted:
                break
            among[self._rows(docs)] = False
        return found


def _closest(cosines: Scores, chunks: Docs) -> Scores:
    return cosines if len(cosines) == len(chunks) else np.maximum.reduceat(cosines, chunks.cumsum() - chunks)


def _mean_directions(vectors: Vector, chunks: Docs) -> Vector:
    if len(vectors) == len(chunks):
        return vectors
    starts, sums = chunks.cumsum() - chunks, np.empty((len(chunks), vectors.shape[1]), np.float32)
    # Across rows, `reduceat` is not vectorised.
    for count in distinct(chunks).tolist():
        alike = chunks == count
        sums[alike] = vectors[starts[alike, None] + np.arange(count)].sum(axis=1)
    return to_unit(sums)
