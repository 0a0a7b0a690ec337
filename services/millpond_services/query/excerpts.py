"""The passage of a long record that holds the match."""

from collections.abc import Mapping, Sequence

import numpy as np

from millpond.passages import cut, passage_ends, sentence_ends
from millpond.words import fold, terms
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
    total = sum(rarity.values()) or 1.0
    among = range(len(passages))
    if len(passages) > _PASSAGES_READ:
        # Looking for each term's stem as a substring is far quicker than reading every passage, and seldom differs.
        stems = [(term.rstrip("i") or term, weight / total) for term, weight in rarity.items()]
        rough = cosines + [sum(weight for stem, weight in stems if stem in text) for text in map(fold, passages)]
        among = sorted(np.argsort(-rough, kind="stable")[:_PASSAGES_READ].tolist())  # type: ignore[assignment]
    return max(among, key=lambda at: cosines[at] + sum(rarity[t] for t in rarity.keys() & terms(passages[at])) / total)
