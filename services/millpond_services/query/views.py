"""In-memory copies of a lane's columns, spans and vectors: loaded on first use, patched after writes, dropped when
room is needed. LMDB stays the only source of truth."""

from collections import OrderedDict, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from millpond_services.query.arrays import Docs, Mask, distinct, grown, rows_of
from millpond_services.query.vector_index import VectorIndex
from millpond_services.store.database import Txn
from millpond_services.store.tables import lanes
from millpond_services.store.tables.columns import COLUMNS, NO_TIME, ROW
from millpond_services.store.tables.tags import SPAN, SPANS
from millpond_services.store.tables.vectors import VECTORS, Model

_MEMORY_BYTES = 256 * 1024 * 1024


class LaneView:
    """Arrays indexed by document number; `columns.ROW` says what each holds."""

    length: NDArray[np.uint32]
    asks: Mask
    personal: NDArray[np.uint8]
    bare: Mask
    thread: NDArray[np.uint32]
    source: NDArray[np.uint64]
    ingested: NDArray[np.int64]
    occurred: NDArray[np.int64]
    said: NDArray[np.int64]
    """When each record occurred or, failing that, arrived."""
    changed: NDArray[np.int64]
    live: Mask
    current: Mask
    before: Docs
    """The current record before this one in its thread, or -1. It and `after` end in a spare -1, which -1 leads to."""
    after: Docs
    dated: Mask
    """Whether the text mentions a time."""

    def __init__(self, txn: Txn, name: str, number: int) -> None:
        self.name = name
        self.number = number
        self.size = 0
        self.revision = 0
        """Goes up whenever the columns or spans change."""
        self._span_room: NDArray[Any] = np.zeros(0, SPAN)
        self.spans = self._span_room
        self.placement: tuple[object, tuple[NDArray[np.int64], Mask]] | None = None
        """The last result of `windows.content_times`, with what it was asked."""
        self.live_count = 0
        self.total_length = 0
        self.thread_lengths: NDArray[np.int64] = np.zeros(1, np.int64)
        self.outdated: dict[str, set[int]] = defaultdict(set)
        kinds = {name: ROW[name] for name in ROW.names or () if name != "doc"}
        kinds |= {"before": np.dtype(np.intp), "after": np.dtype(np.intp), "dated": np.dtype(bool)}
        kinds["said"] = ROW["occurred"]
        self._room = {name: np.zeros(0, kind) for name, kind in kinds.items()}
        self._indexes: dict[int, VectorIndex] = {}
        self._load_columns(txn, None)
        self._load_spans(txn, None)

    def place(self, doc: int) -> bytes:
        return lanes.place_of(self.number, doc)

    @property
    def mean_length(self) -> float:
        return max(1.0, self.total_length / max(1, self.live_count))

    @property
    def memory(self) -> int:
        return 4096 + 80 * self.size + self.spans.nbytes + sum(index.memory for index in self._indexes.values())

    def refresh(self, txn: Txn) -> None:
        if COLUMNS.name in self.outdated or SPANS.name in self.outdated:
            self.placement, self.revision = None, self.revision + 1
        if docs := self.outdated.pop(COLUMNS.name, None):
            self._load_columns(txn, docs)
        if docs := self._take_outdated(SPANS.name):
            self._load_spans(txn, docs)
        if docs := self._take_outdated(VECTORS.name):
            for index in self._indexes.values():
                index.outdated |= docs

    def _take_outdated(self, table: str) -> set[int]:
        """A record that was made and erased since the last refresh may lie past the end."""
        return {doc for doc in self.outdated.pop(table, ()) if doc < self.size}

    def vectors(self, txn: Txn, model: Model) -> VectorIndex:
        index = self._indexes.get(model.number)
        if index is None or index.worn:
            index = VectorIndex(txn, model, self.number, self.size)
            self._indexes = {model.number: index}
        index.refresh(txn, self.size)
        return index

    def _load_columns(self, txn: Txn, docs: set[int] | None) -> None:
        rows = np.frombuffer(b"".join(value for _, value in rows_of(txn, COLUMNS, b"", self.number, docs)), ROW)
        at = rows["doc"].astype(np.intp)
        self.size = max(self.size, int(at.max(initial=-1)) + 1)
        for name in self._room:
            self._room[name] = grown(self._room[name], self.size + 1)
            setattr(self, name, self._room[name][: self.size + (name in ("before", "after"))])
        self.before[-1] = self.after[-1] = -1
        changed = at if docs is None else np.array([doc for doc in docs if doc < self.size], np.intp)
        threads = distinct(np.concatenate([self.thread[changed], rows["thread"]]))
        self._count(changed, -1)
        # A document without a row has been erased.
        self.live[changed] = self.current[changed] = self.changed[changed] = False
        for name in (ROW.names or ())[1:]:
            self._room[name][at] = rows[name]
        self.said[at] = np.where(rows["occurred"] == NO_TIME, rows["ingested"], rows["occurred"])
        self._count(changed, 1)
        self.before[changed] = self.after[changed] = -1
        self._link(threads[threads > 0])

    def _count(self, docs: Docs, sign: int) -> None:
        live = docs[self.live[docs]]
        self.live_count += sign * len(live)
        self.total_length += sign * int(self.length[live].sum())
        self.thread_lengths = grown(self.thread_lengths, int(self.thread[live].max(initial=0)) + 1)
        np.add.at(self.thread_lengths, self.thread[live], sign * self.length[live].astype(np.int64))

    def _link(self, threads: NDArray[np.uint32]) -> None:
        if not len(threads):
            return
        # For a few threads, "sort" compares the lane with each, which is many times quicker than a table.
        among = np.isin(self.thread, threads, kind="sort" if len(threads) < 16 else "table")
        docs = np.flatnonzero(among & self.current)
        docs = docs[np.lexsort((self.ingested[docs], self.said[docs], self.thread[docs]))]
        joined = self.thread[docs[1:]] == self.thread[docs[:-1]]
        self.before[docs] = self.after[docs] = -1
        self.before[docs[1:][joined]] = docs[:-1][joined]
        self.after[docs[:-1][joined]] = docs[1:][joined]

    def _load_spans(self, txn: Txn, docs: set[int] | None) -> None:
        fresh = np.frombuffer(b"".join(value for _, value in rows_of(txn, SPANS, b"", self.number, docs)), SPAN)
        kept = len(self.spans)
        if docs and self.dated[list(docs)].any():
            self.dated[list(docs)] = False
            others = self.spans[self.dated[self.spans["doc"]]]
            self.spans[: (kept := len(others))] = others
        self._span_room = grown(self._span_room, kept + len(fresh))
        self.spans = self._span_room[: kept + len(fresh)]
        self.spans[kept:] = fresh
        self.dated[fresh["doc"]] = True


class Views:
    def __init__(self) -> None:
        self._lanes: OrderedDict[int, LaneView] = OrderedDict()
        self._sizes: dict[int, int] = {}
        self._bytes = 0

    def of(self, txn: Txn, name: str) -> LaneView | None:
        """Up to date with `txn`, which must be the newest; None for a lane that was never written."""
        if (lane := lanes.find_lane(txn, name)) is None:
            return None
        if (view := self._lanes.get(lane.number)) is None:
            view = self._lanes[lane.number] = LaneView(txn, name, lane.number)
        self._lanes.move_to_end(lane.number)
        view.refresh(txn)
        return view

    def outdate(self, touched: dict[tuple[str, int], set[int]]) -> None:
        for (table, lane), docs in touched.items():
            if view := self._lanes.get(lane):
                view.outdated[table] |= docs

    def trim(self, used: list[LaneView]) -> None:
        """Call after a query: drops the views that have waited longest, until the rest fit."""
        for view in used:
            if view.number in self._lanes:
                self._bytes += view.memory - self._sizes.get(view.number, 0)
                self._sizes[view.number] = view.memory
        while self._bytes > _MEMORY_BYTES and len(self._lanes) > max(1, len(used)):
            number, _ = self._lanes.popitem(last=False)
            self._bytes -= self._sizes.pop(number, 0)
