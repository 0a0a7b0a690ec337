"""The signals that a record gets from the rest of its thread.

Distance is counted in words rather than messages, so a burst of short messages reads as one turn, and "ok" or "haha"
neither push a neighbour away nor dilute it. They do not gain from their neighbours either.
"""

import numpy as np

from millpond_services.query.arrays import Docs, Mask, Scores, distinct, mask_of, positions_in, share_of_best
from millpond_services.query.keywords import Held, Matches, rarity_of, saturated
from millpond_services.query.views import LaneView

_REACH = 4
"""Messages on each side."""
_WORDS_FADE, _MEANING_FADE, _ANSWER_FADE = 60, 25, 6
"""The number of terms in between over which a neighbour's part falls to a third."""
_LATER_SHARE = 0.4
_FULL_TURN = 25
_FILLER, _FULL_THOUGHT = 1, 5
"""In terms: a message gains nothing from its neighbours at the first length, and everything from the second."""
_OFFSETS = range(-_REACH, _REACH + 1)
_IN_BETWEEN = np.array([[0 < at < end or end < at < 0 for at in _OFFSETS] for end in _OFFSETS], np.float32)
"""For each neighbour, which of the others lie between it and the record."""


def with_neighbours(view: LaneView, seeds: Docs, allowed: Mask) -> Docs:
    """The seeds, the message before each and the two after it, where an answer would be."""
    following = view.after[seeds]
    docs: Docs = distinct(np.concatenate([seeds, view.before[seeds], following, view.after[following]]))
    docs = docs[docs >= 0]
    return docs[allowed[docs]]


def thread_signals(
    words: Matches, docs: Docs, bm25: Scores, top: float, meaning: Scores, unrelated: float
) -> dict[str, Scores]:
    """`bm25` covers the whole lane, and `top` is its best; `meaning` covers `docs`, and the rest is `unrelated`."""
    view, own_words = words.view, bm25[docs] / top
    threads = view.thread[docs]
    if not threads.any():
        alike = {"nearby_words": own_words, "nearby_meaning": meaning, "thread_words": own_words}
        return alike | {"thread_meaning": meaning, "answers": np.zeros(len(docs))}

    around = np.empty((2 * _REACH + 1, len(docs)), np.intp)
    around[_REACH] = docs
    for hop in range(1, _REACH + 1):
        around[_REACH - hop] = view.before[around[_REACH - hop + 1]]
        around[_REACH + hop] = view.after[around[_REACH + hop - 1]]
    there = around >= 0
    lengths = view.length[around].astype(np.float32) * there
    between = _IN_BETWEEN @ lengths
    fade = np.exp(between / -_WORDS_FADE) * there
    fade[_REACH + 1 :] *= _LATER_SHARE

    # No neighbour, -1, gets a column like any document; no posting is its, and its fade is 0.
    nearby = distinct(around)
    cells, gap = positions_in(nearby, view.size + 1)[around], int(nearby[0] < 0)
    held = words.of(nearby[gap:])
    counts = Held(held.term, held.column + gap, held.weight, len(nearby)).counts(len(words.terms))
    counts = np.einsum("ndt,nd->td", np.take(counts.T, cells, axis=0), fade)
    cosines = np.full(len(nearby), unrelated)
    cosines[cells[_REACH]] = meaning
    say = np.exp(between / -_MEANING_FADE) * np.minimum(lengths, _FULL_TURN)
    say[_REACH] += 1e-3
    substance = ((lengths[_REACH] - _FILLER) / (_FULL_THOUGHT - _FILLER)).clip(0, 1)
    earlier = around[:_REACH]
    asked = (
        view.asks[earlier]
        * there[:_REACH]
        * np.exp(between[:_REACH] / -_ANSWER_FADE)
        * np.maximum(0, bm25[earlier] / top - own_words)
    )
    nearby_words = share_of_best(words.rarity @ saturated(counts, 1.0))
    whole_words, whole_meaning = _whole_threads(words, docs, meaning)
    alone = threads == 0
    nearby_words = np.maximum(nearby_words * substance, np.minimum(own_words, nearby_words))
    return {
        "nearby_words": np.where(alone, own_words, nearby_words),
        "nearby_meaning": (say * cosines[cells]).sum(axis=0) / say.sum(axis=0),
        "thread_words": np.where(alone, own_words, whole_words),
        "thread_meaning": np.where(alone, meaning, whole_meaning),
        "answers": asked.max(axis=0) * substance,
    }


def _whole_threads(words: Matches, docs: Docs, meaning: Scores) -> tuple[Scores, Scores]:
    """BM25 of each candidate's thread among the candidates' threads, and the best cosine in it."""
    view = words.view
    own, theirs = view.thread[docs], view.thread[words.doc]
    threads = distinct(own)
    column_of = positions_in(threads, len(view.thread_lengths))
    which = column_of[own]
    held = np.flatnonzero(mask_of(len(view.thread_lengths), threads[threads > 0])[theirs])
    counts = Held(words.term[held], column_of[theirs[held]], words.weight[held], len(threads)).counts(len(words.terms))
    lengths = view.thread_lengths[threads] * (threads > 0)
    rarity = rarity_of((counts > 0).sum(axis=1), len(threads))
    closest = np.full(len(threads), -1, meaning.dtype)
    np.maximum.at(closest, which, meaning)
    return share_of_best(rarity @ saturated(counts, lengths / max(lengths.sum() / len(lengths), 1)))[which], closest[
        which
    ]
