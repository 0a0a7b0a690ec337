"""Gathers a lane's candidates for a question, and measures each by the named signals."""

from dataclasses import dataclass

import numpy as np

from millpond_services.query.arrays import Docs, Mask, Scores
from millpond_services.query.keywords import Matches
from millpond_services.query.question import Question
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import postings


@dataclass
class Candidates:
    view: LaneView
    docs: Docs
    signals: dict[str, Scores]
    rarity: dict[str, float]


def measure(txn: Txn, view: LaneView, question: Question, allowed: Mask, depth: int) -> Candidates:
    words = Matches(txn, view, question.terms, postings.WORD, postings.TAG)
    bm25 = words.bm25()
    docs = words.top(bm25, allowed, depth)
    cosines: Scores = np.zeros(len(docs))
    if question.model and question.vector is not None:
        index = view.vectors(txn, question.model)
        docs = np.union1d(docs, index.nearest(txn, question.vector, allowed, depth))
        cosines = index.cosines(txn, question.vector, docs)[0]
    signals = {"words": bm25[docs] / max(bm25.max(initial=0), 1e-9), "meaning": cosines}
    return Candidates(view, docs, signals, dict(zip(words.terms, words.rarity.tolist(), strict=True)))


def joined_signals(pools: list[Candidates], question: Question, *, prefer_recent: bool) -> dict[str, Scores]:
    return {name: np.concatenate([pool.signals[name] for pool in pools]) for name in pools[0].signals}
