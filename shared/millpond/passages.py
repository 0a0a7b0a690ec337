"""Cuts long text at natural places, losing nothing."""

import re
from collections.abc import Iterator

_SENTENCE_END = re.compile(r"[.!?…][\"'”’)\]]{0,3}\s+|[。！？]\s*|\n\s*")


def sentence_ends(text: str, longest: int) -> Iterator[int]:
    """Where each sentence ends, the last at `len(text)`. One of over `longest` characters is cut, at a space if any."""
    start = 0
    while start < len(text):
        limit = start + longest
        if found := _SENTENCE_END.search(text, start, limit):
            start = found.end()
        elif limit >= len(text):
            start = len(text)
        else:
            start = text.rfind(" ", start + longest // 2, limit) + 1 or limit
        yield start


def passage_ends(text: str, longest: int) -> list[int]:
    """Where to cut `text` into runs of whole sentences, each of at most `longest` characters."""
    if len(text) <= longest:
        return [len(text)]
    ends: list[int] = []
    start = last = 0
    for end in sentence_ends(text, longest):
        if end - start > longest:
            ends.append(start := last)
        last = end
    return [*ends, len(text)]


def cut(text: str, ends: list[int]) -> list[str]:
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
