"""BM25 over one lane's words and tags, with that lane's own statistics."""

from dataclasses import dataclass

import numpy as np

from millpond_services.query.arrays import Docs, Mask, Scores, best, distinct, mask_of
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings

SATURATION = 0.9
LENGTH_WEIGHT = 0.4


def rarity_of(holders: Scores | Docs, records: int) -> Scores:
    rarity: Scores = np.log1p((records - holders + 0.5) / (holders + 0.5))
    return rarity


def saturated(counts: Scores, relative_length: Scores | float) -> Scores:
    return counts / (counts + SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_length))


class Matches:
    """The live postings of some terms, flat: for each, which term it is of, its document and its weight."""

    def __init__(self, txn: Txn, view: LaneView, terms: list[str], *spaces: bytes) -> None:
        self.view = view
        self.terms = terms
        counts, rows = postings.unpack(postings.read(txn, view.number, terms, *spaces))
        self.term: Docs = np.arange(len(terms)).repeat(counts)
        self.doc: Docs = rows["doc"].astype(np.intp)
        self.weight: Scores = rows["weight"].astype(np.float32)
        if view.live_count < view.size:
            live = view.live[self.doc]
            self.term, self.doc, self.weight = self.term[live], self.doc[live], self.weight[live]
        self.holders: Docs = np.bincount(self.term, minlength=len(terms))
        self.rarity = rarity_of(self.holders, view.live_count)

    def summed(self, parts: Scores) -> Scores:
        """For each of the lane's documents, the sum of its postings' parts."""
        return np.bincount(self.doc, parts, self.view.size).astype(np.float64, copy=False)

    def of(self, docs: Docs) -> Held:
        """The postings of these documents, which must be in order."""
        (held,) = mask_of(self.view.size, docs)[self.doc].nonzero()
        return Held(self.term[held], docs.searchsorted(self.doc[held]), self.weight[held], len(docs))

    def bm25(self) -> Scores:
        lengths = self.view.length[self.doc] / self.view.mean_length
        return self.summed(self.rarity[self.term] * saturated(self.weight, lengths))

    def top(self, scores: Scores, allowed: Mask, count: int) -> Docs:
        """The allowed holders with the highest of these per-document scores."""
        docs = self.doc[allowed[self.doc]]
        # A document has up to one posting for each term.
        docs = distinct(docs[best(scores[docs], count * max(1, len(self.terms)))])
        return docs[best(scores[docs], count)]


@dataclass
class Held:
    """Some postings, each assigned to one of `width` columns."""

    term: Docs
    column: Docs
    weight: Scores
    width: int

    def summed(self, parts: Scores) -> Scores:
        return np.bincount(self.column, parts, self.width).astype(np.float64, copy=False)

    def counts(self, terms: int) -> Scores:
        """Term by column."""
        counts = np.bincount(self.term * self.width + self.column, self.weight, terms * self.width)
        return counts.astype(np.float32).reshape(terms, self.width)
