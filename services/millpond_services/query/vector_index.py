"""A FAISS index over one lane's vectors of one model. It scans flat, so a filter never costs recall."""

from itertools import islice
from typing import Any

import faiss
import numpy as np

from millpond_services.query.arrays import NO_DOCS, Docs, Mask, Scores, best, distinct, grown, mask_of, rows_of
from millpond_services.store.database import Txn
from millpond_services.store.tables import lanes
from millpond_services.store.tables.vectors import VECTORS, Model
from millpond_services.vector_rows import Vector, unpack

EXACT_ROWS = 8192
"""Up to this many chunks the index holds whole vectors. Past it, codes of one bit a dimension, re-scored from LMDB."""
_DIMENSIONS_PER_CODE = 4
_MOST_CODES = 256
"""FAISS adds up a byte for each code in 16 bits."""
_SAMPLE = 2048
_TRAINING_ROUNDS = 6
_GROWTH = 4
"""The codes are fitted again once the lane is this many times the size that they were fitted to."""
_OVERFETCH, _MOST_OVERFETCH, _ROWS_PER_OVERFETCH = 4, 16, 160_000
"""The more rows there are, the more of them the codes put ahead of a close one by chance."""
_FEW_ALLOWED = 16
_ROUNDS = 4
_LOAD_AT_ONCE = 8192

# Queries are small, and the other cores belong to the encoder.
faiss.omp_set_num_threads(1)


class VectorIndex:
    def __init__(self, txn: Txn, model: Model, lane: int, documents: int) -> None:
        self.outdated: set[int] = set()
        self._model = model
        self._lane = lane
        self._exact = True
        self._fitted_rows = 0
        self._index: Any = faiss.IndexFlatIP(model.width)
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
        """FAISS renumbers on removal, so replaced rows are only masked until a rebuild pays."""
        rows = self._index.ntotal
        return bool(self._dead_rows > 8 + rows // 2 or rows > _GROWTH * max(self._fitted_rows, EXACT_ROWS))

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
        while some := list(islice(rows, _LOAD_AT_ONCE)):
            owners = np.array([doc for doc, _ in some])
            chunks = np.array([len(value) for _, value in some]) // self._model.width
            start, end = self._index.ntotal, self._index.ntotal + int(chunks.sum())
            self._first[owners], self._chunks[owners] = start + np.cumsum(chunks) - chunks, chunks
            self._owners, self._alive = grown(self._owners, end), grown(self._alive, end)
            self._owners[start:end], self._alive[start:end] = np.repeat(owners, chunks), True
            vectors = unpack(b"".join([value for _, value in some]), self._model.width)
            if self._exact and end > EXACT_ROWS:
                vectors = np.concatenate([self._index.reconstruct_n(0, start), vectors])
                self._exact, self._index = False, self._fitted(txn, vectors)
            self._index.add(vectors)
        if was_exact:
            self._fitted_rows = self._index.ntotal

    def _fitted(self, txn: Txn, first: Vector) -> Any:
        """An empty index of codes, fitted to the first vectors and to others from all over the lane.

        It ranks by distance, which for unit vectors is the order of cosines, and loses far less to the codes.
        """
        width, documents = self._model.width, len(self._chunks)
        spread = set(range(0, documents, max(1, documents // _SAMPLE)))
        others = [row[:width] for _, row in rows_of(txn, VECTORS, self._model.prefix, self._lane, spread)]
        counts = [count for count in range(1, _MOST_CODES + 1) if width % count == 0]
        codes = next((count for count in counts if count * _DIMENSIONS_PER_CODE >= width), counts[-1])
        index = faiss.IndexPQFastScan(width, codes, 4, faiss.METRIC_L2)
        index.pq.cp.niter = _TRAINING_ROUNDS
        index.train(np.concatenate([first[:: len(first) // (_SAMPLE // 2)], unpack(b"".join(others), width)]))
        return index

    def _rows(self, docs: Docs) -> Docs:
        chunks = self._chunks[docs]
        starts: Docs = (self._first[docs] - chunks.cumsum() + chunks).repeat(chunks)
        return starts + np.arange(len(starts))

    def _stored(self, txn: Txn, docs: Docs) -> Vector:
        if self._exact:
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
        chunks = self._chunks[docs[has]]
        vectors = self._stored(txn, docs[has]) if len(chunks) else np.zeros((0, self._model.width), np.float32)
        each = vectors @ question
        if len(each) > len(chunks):
            starts = np.cumsum(chunks) - chunks
            each = np.maximum.reduceat(each, starts)
            vectors = np.array([vectors[at : at + count].sum(axis=0) for at, count in zip(starts, chunks, strict=True)])
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        if len(chunks) == len(docs):
            return each, vectors
        closest, whole = np.zeros(len(docs), np.float32), np.zeros((len(docs), self._model.width), np.float32)
        closest[has], whole[has] = each, vectors
        return closest, whole

    def nearest(self, txn: Txn, question: Vector, allowed: Mask, count: int) -> Docs:
        """Up to `count` of the allowed documents, those with the closest chunks."""
        total = self._index.ntotal
        open_rows = self._open_rows(allowed)
        overfetch = min(_MOST_OVERFETCH, _OVERFETCH + int(np.count_nonzero(open_rows)) // _ROWS_PER_OVERFETCH)
        wanted = count if self._exact else count * overfetch
        found = NO_DOCS
        # One long record can fill a round with its own chunks.
        for _ in range(_ROUNDS if total else 0):
            rows = self._search(question, open_rows, wanted)
            docs = distinct(self._owners[rows])
            found = np.concatenate([found, docs])
            if len(rows) < wanted or 2 * len(found) >= wanted:
                break
            open_rows[self._rows(docs)] = False
        return found if len(found) <= count else found[best(self.cosines(txn, question, found)[0], count)]

    def _open_rows(self, allowed: Mask) -> Mask:
        total, count = self._index.ntotal, np.count_nonzero(allowed)
        if count < len(allowed) // _FEW_ALLOWED:
            return mask_of(total, self._rows(np.flatnonzero(allowed)))
        alive = self._alive[:total]
        return alive.copy() if count == len(allowed) else alive & allowed[self._owners[:total]]

    def _search(self, question: Vector, open_rows: Mask, count: int) -> Docs:
        options = None
        if not open_rows.all():
            # The search borrows these two, so they need names that outlive it.
            bits = np.packbits(open_rows, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options = faiss.SearchParameters()
            options.sel = selector
        rows: Docs = self._index.search(question[None], count, params=options)[1][0]
        return rows[rows >= 0]
