"""The signals that a record gets from the rest of its thread.

Distance is counted in words rather than messages, so a burst of short messages reads as one turn, and "ok" or "haha"
neither push a neighbour away nor dilute it. They do not gain from their neighbours either.
"""

import numpy as np

from millpond_services.query.arrays import Docs, Mask, Scores, share_of_best
from millpond_services.query.keywords import Matches, rarity_of, saturated
from millpond_services.query.views import LaneView

_REACH = 4
"""Messages on each side."""
_WORDS_FADE, _MEANING_FADE = 60, 25
"""The number of terms in between over which a neighbour's part falls to a third."""
_LATER_SHARE = 0.4
_FULL_TURN = 25
_FULL_THOUGHT = 12


def _step(links: Docs, docs: Docs) -> Docs:
    return np.where(docs < 0, -1, links[docs])


def with_neighbours(view: LaneView, seeds: Docs, allowed: Mask) -> Docs:
    """The seeds, the message before each and the two after it, where an answer would be."""
    following = view.after[seeds]
    docs: Docs = np.unique(np.concatenate([seeds, view.before[seeds], following, _step(view.after, following)]))
    docs = docs[docs >= 0]
    return docs[allowed[docs]]


def thread_signals(words: Matches, docs: Docs, bm25: Scores, meaning: Scores, unrelated: float) -> dict[str, Scores]:
    """`bm25` covers the whole lane, as a share of the best; `meaning` covers `docs`, and the rest is `unrelated`."""
    view, own_words = words.view, bm25[docs]
    threads = view.thread[docs]
    if not threads.any():
        alike = {"nearby_words": own_words, "nearby_meaning": meaning, "thread_words": own_words}
        return alike | {"thread_meaning": meaning, "answers": np.zeros(len(docs))}

    around = np.empty((2 * _REACH + 1, len(docs)), np.intp)
    around[_REACH] = docs
    for hop in range(1, _REACH + 1):
        around[_REACH - hop] = _step(view.before, around[_REACH - hop + 1])
        around[_REACH + hop] = _step(view.after, around[_REACH + hop - 1])
    there = around >= 0
    lengths = view.length[around] * there.astype(np.float32)
    ends = np.cumsum(lengths, axis=0)
    between = np.maximum(ends[_REACH - 1] - ends, ends - lengths - ends[_REACH]).clip(0)
    fade = np.exp(between / -_WORDS_FADE) * there
    fade[_REACH + 1 :] *= _LATER_SHARE

    # Slot 0 takes every document that is near no candidate; the extra last entry is what -1 reads.
    slots = np.zeros(view.size + 1, np.intp)
    slots[around] = np.arange(1, around.size + 1).reshape(around.shape)
    cells = slots[around]
    counts = np.einsum("tnd,nd->td", words.counts(slots, around.size + 1)[:, cells], fade)
    cosines = np.full(around.size + 1, unrelated)
    cosines[cells[_REACH]] = meaning
    say = np.exp(between / -_MEANING_FADE) * np.minimum(lengths, _FULL_TURN)
    say[_REACH] += 1e-3
    substance = np.minimum(lengths[_REACH] / _FULL_THOUGHT, 1)
    earlier = around[:_REACH]
    asked = view.asks[earlier] * fade[:_REACH] * (bm25[earlier] - own_words).clip(0)
    nearby_words = share_of_best(words.rarity @ saturated(counts, 1.0))
    whole_words, whole_meaning = _whole_threads(words, docs, meaning)
    alone = threads == 0
    return {
        "nearby_words": np.where(
            alone, own_words, np.maximum(nearby_words * substance, np.minimum(own_words, nearby_words))
        ),
        "nearby_meaning": (say * cosines[cells]).sum(axis=0) / say.sum(axis=0),
        "thread_words": np.where(alone, own_words, whole_words),
        "thread_meaning": np.where(alone, meaning, whole_meaning),
        "answers": asked.max(axis=0) * substance,
    }


def _whole_threads(words: Matches, docs: Docs, meaning: Scores) -> tuple[Scores, Scores]:
    """BM25 of each candidate's thread among the candidates' threads, and the best cosine in it."""
    view = words.view
    threads, which = np.unique(view.thread[docs], return_inverse=True)
    slots = np.full(len(view.thread_lengths), len(threads))
    slots[threads] = np.arange(len(threads))
    slots[0] = len(threads)
    counts = words.counts(slots, len(threads) + 1, view.thread[words.doc])[:, :-1]
    lengths = view.thread_lengths[threads] * (threads > 0)
    rarity = rarity_of((counts > 0).sum(axis=1), len(threads))
    closest = np.full(len(threads), -1.0)
    np.maximum.at(closest, which, meaning)
    return share_of_best(rarity @ saturated(counts, lengths / max(lengths.mean(), 1)))[which], closest[which]
