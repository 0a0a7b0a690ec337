"""The passage of a long record that holds the match."""

import heapq
import math
from collections.abc import Mapping, Sequence

import numpy as np

from millpond.passages import cut, passage_ends, sentence_ends
from millpond.words import terms, trace_of, unaccented
from millpond_services.query.arrays import Scores

EXCERPT_CHARS = 700
_PASSAGES_READ = 24


def opening(content: str) -> str:
    return content[: passage_ends(content[: 2 * EXCERPT_CHARS], EXCERPT_CHARS)[0]]


def excerpt(content: str, rarity: Mapping[str, float], chunk_ends: Sequence[int], cosines: Scores) -> str:
    """`rarity` weighs the question's terms; `cosines` says how close in meaning each chunk is, if that is known."""
    if len(content) <= EXCERPT_CHARS:
        return content
    if not len(cosines):
        chunk_ends = passage_ends(content, EXCERPT_CHARS)
        cosines = np.zeros(len(chunk_ends))
    chunks = cut(content, list(chunk_ends))
    chosen = _best(chunks, rarity, cosines)
    start = chunk_ends[chosen] - len(chunks[chosen])
    if len(chunks[chosen]) > EXCERPT_CHARS:
        ends = list(sentence_ends(chunks[chosen], EXCERPT_CHARS // 2))
        sentence = _best(cut(chunks[chosen], ends), rarity, np.zeros(len(ends)))
        lead = [end for end in [0, *ends[:sentence]] if ends[sentence] - end <= EXCERPT_CHARS * 2 // 3]
        start += lead[0]
    return opening(content[start:].lstrip())


def _best(passages: list[str], rarity: Mapping[str, float], cosines: Scores) -> int:
    """Looking for traces is far quicker than reading words, so a passage is read only while it could still win."""
    total = sum(rarity.values()) or 1.0
    traces = [(term, trace_of(term), weight / total) for term, weight in rarity.items()]
    hopes = []
    for at, (text, cosine) in enumerate(zip(map(unaccented, passages), cosines.tolist(), strict=True)):
        likely = [(term, share) for term, trace, share in traces if trace in text]
        hopes.append((cosine + sum(share for _, share in likely), -at, cosine, likely))
    best = (-math.inf, 0)
    for hope, place, cosine, likely in heapq.nlargest(_PASSAGES_READ, hopes):
        if (hope, place) < best:
            break
        held = set(terms(passages[-place])) if likely else set()
        best = max(best, (cosine + sum(share for term, share in likely if term in held), place))
    return -best[1]
