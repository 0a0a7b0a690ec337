"""Gathers a lane's candidates for a question, and measures each by the named signals.

`find`'s score is the sum of these, each times its weight in the profile. A record without a thread is its own
neighbourhood, and one without properties is credited for naming a value itself, so neither loses by the lack.
"""

from dataclasses import dataclass

import numpy as np

from millpond import times
from millpond_services.query import windows
from millpond_services.query.arrays import Docs, Mask, Scores, best, share_of_best
from millpond_services.query.keywords import Matches
from millpond_services.query.neighbours import thread_signals, with_neighbours
from millpond_services.query.question import Question
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables.postings import TAG, VALUE, WORD

_CLOSEST_CHUNK_SHARE = 0.7
_SUBSTANTIAL_TERMS = 40
_FEW_CANDIDATES = 20
_DATED_ANYWAY = 0.25
_MOST_INTERVALS = 3
# People tell of an event in the days after it, and less often just before.
_DAYS_AFTER, _DAYS_BEFORE, _DAYS_AROUND = 7, 2, 30
_RELATIVE_TO_LANE = ("words", "nearby_words", "thread_words", "answers", "rare_words")
_ENOUGH_COVERED = 0.5


@dataclass
class Candidates:
    view: LaneView
    docs: Docs
    signals: dict[str, Scores]
    rarity: dict[str, float]
    strength: float
    """How much of the question the lane's best keyword match covers, from 0 to 1."""


class Wording:
    """What a lane offers for a question's words. It holds for as long as the view's `revision` stays."""

    def __init__(self, txn: Txn, view: LaneView, question: Question, allowed: Mask, depth: int) -> None:
        """Each index offers `depth` candidates, so the scoring does not grow with the lane, though the scans do."""
        self.view, self.allowed, self.depth = view, allowed, depth
        self.words = Matches(txn, view, question.terms, WORD, TAG)
        self.values = Matches(txn, view, question.terms, VALUE)
        self.bm25 = self.words.bm25()
        self.seeds = [self.values.top(self.bm25, allowed, depth // 2), self.words.top(self.bm25, allowed, depth)]


def measure(txn: Txn, wording: Wording, question: Question) -> Candidates:
    view, words, values, bm25 = wording.view, wording.words, wording.values, wording.bm25
    intervals = [windows.span_interval(span.start, span.end, "", question.clock) for span in question.spans]
    seeds, searches, few = list(wording.seeds), [(wording.allowed, wording.depth)], wording.depth // 2
    for interval in intervals[:_MOST_INTERVALS]:
        then = wording.allowed & windows.find_window(view, interval, _DAYS_BEFORE, _DAYS_AFTER)
        seeds += [words.top(bm25, then, few), np.flatnonzero(then)[:few]]
        searches.append((then, few))
    index = view.vectors(txn, question.model) if question.model and question.vector is not None else None
    if index and question.vector is not None:
        seeds.append(index.nearest(txn, question.vector, *searches))
    docs = with_neighbours(view, np.concatenate(seeds), wording.allowed)
    if not len(docs):
        return Candidates(view, docs, {}, {}, 0)

    meaning: Scores = np.zeros(len(docs))
    distinct: Scores = np.zeros(len(docs))
    if index and question.vector is not None:
        closest, whole = index.cosines(txn, question.vector, docs)
        meaning = _CLOSEST_CHUNK_SHARE * closest + (1 - _CLOSEST_CHUNK_SHARE) * (whole @ question.vector)
        # In threads, small talk is close to everything. A few candidates say little about what is common.
        common = whole @ (np.ones(len(docs), np.float32) @ whole) / (len(docs) + _FEW_CANDIDATES)
        # A record whose vectors are still on their way is taken to mean what its words say.
        if not (has := index.has(docs)).all():
            meaning = np.where(has, meaning, share_of_best(bm25[docs]) * max(0.5, meaning.max()))
            common = np.where(has, common, common.sum() / max(1, has.sum()))
        distinct = -common * np.count_nonzero(view.thread[docs]) / len(docs)
    own_words = bm25[docs]
    top = max(float(own_words.max()), 1e-9)
    own = {"words": own_words / top, "meaning": meaning}
    # The cosine of an unrelated record, as far as the pool shows it.
    unrelated = float(meaning[best(meaning, wording.depth)].min())
    relevance = np.maximum(own["words"], share_of_best(meaning - unrelated))
    is_code = np.array([term in question.identifiers for term in words.terms], bool)
    held, named = words.of(docs), values.of(docs)
    names_a_value = held.summed((values.holders > 0)[held.term] * 1.0)
    signals = own | {
        "distinct": distinct,
        "rare_words": held.summed(1 / words.holders[held.term]) / max(1, len(words.terms)),
        "identifier": np.minimum(1, held.summed(is_code[held.term] / np.sqrt(words.holders[held.term]))),
        **thread_signals(words, docs, bm25, top, meaning, unrelated),
        "property": np.minimum(1, np.where(view.bare[docs], names_a_value, named.summed(1 / named.weight))),
        "date": _closeness(view, docs, intervals),
        "when": view.dated[docs] * (1.0 if question.asks_when else _DATED_ANYWAY * relevance),
        "personal": view.personal[docs] / 255 * relevance,
        "opening": (view.before[docs] < 0) * relevance,
        "substance": np.log1p(np.minimum(view.length[docs], _SUBSTANTIAL_TERMS)) / np.log1p(_SUBSTANTIAL_TERMS),
    }
    # An answer may be short.
    signals["substance"] = np.maximum(signals["substance"], signals["answers"])
    rarity = dict(zip(words.terms, words.rarity.tolist(), strict=True))
    covered = float((words.rarity @ (held.counts(len(words.terms)) > 0)).max(initial=0))
    return Candidates(view, docs, signals, rarity, covered / max(float(words.rarity.sum()), 1e-9))


def _closeness(view: LaneView, docs: Docs, intervals: list[windows.Interval]) -> Scores:
    closeness: Scores = np.zeros(len(docs))
    if not intervals:
        return closeness
    said, theirs = view.said[docs], windows.spans_of(view, docs)
    for interval in intervals:
        after, before = (said - interval.end).clip(0) / times.DAY, (interval.start - said).clip(0) / times.DAY
        near = (np.exp(-after / _DAYS_AFTER - before / _DAYS_BEFORE) + np.exp(-(after + before) / _DAYS_AROUND)) / 2
        spans = theirs[windows.mentioned_in(theirs, interval)]
        # "In 2023" says less about a day in it than that day's date does.
        fit = np.sqrt(np.minimum(1, 7.0 * (interval.end - interval.start) / (spans["end"] - spans["start"])))
        np.maximum.at(near, np.searchsorted(docs, spans["doc"]), fit)
        closeness = np.maximum(closeness, near)
    return closeness


def weighed_signals(pools: list[Candidates], weights: dict[str, float]) -> Scores:
    """A row for each signal, times its weight, on one scale for all lanes.

    A best keyword match counts as a best only if it covers much of the question, and no other lane's covers more: one
    chance word in common must not outweigh meaning.
    """
    strongest = max(_ENOUGH_COVERED, *(pool.strength for pool in pools))

    def rows(pool: Candidates) -> Scores:
        share, names = pool.strength / strongest, pools[0].signals
        factors = [[weights[name] * (share if name in _RELATIVE_TO_LANE else 1)] for name in names]
        weighed: Scores = np.concatenate([pool.signals[name] for name in names]).reshape(len(names), -1) * factors
        return weighed

    return np.concatenate([rows(pool) for pool in pools], axis=1)


def recency(pools: list[Candidates], scores: Scores) -> Scores:
    """How late each record comes among those that score near the best, whether they lie seconds or years apart."""
    _, moment = np.unique(np.concatenate([pool.view.said[pool.docs] for pool in pools]), return_inverse=True)
    contention = np.exp((scores - scores.max()) / 3)
    at_each = np.bincount(moment, contention)
    lateness: Scores = ((np.cumsum(at_each) - at_each / 2) / at_each.sum())[moment]
    return lateness
