"""Cuts long text at headings, then paragraphs, then sentences. The parts, joined, are the text."""

import re
from collections.abc import Iterator

from millpond.passages import passage_ends

PART_CHARS = 4000
_SHORTEST = 200
_MARK = re.compile(
    r"^(?: {0,3}(?P<fence>```+|~~~+)(?P<info>.*)|#{1,6}[^\S\n]+(?P<heading>\S.*)|"
    r"(?P<underlined>\w.*)\n(?:===+|---+) *$)",
    re.M,
)


def _marks(text: str) -> Iterator[tuple[int, int, str | None]]:
    """The start and end of each heading, with its words, and of each fenced block of code, with None."""
    fence, start = "", 0
    for mark in _MARK.finditer(text):
        if fence:
            if mark["fence"] and mark["fence"].startswith(fence) and not mark["info"].strip():
                fence = ""
                yield start, mark.end(), None
        elif not mark["fence"]:
            words = (mark["heading"] or mark["underlined"]).strip()
            bare = words.rstrip("#")
            yield mark.start(), mark.end(), bare.rstrip() if bare.endswith(" ") else words
        elif "`" not in mark["info"]:
            fence, start = mark["fence"], mark.start()


def headings(text: str) -> Iterator[tuple[int, str]]:
    return ((start, words) for start, _, words in _marks(text) if words)


def without_code(text: str) -> str:
    """Fenced code is blanked, so that positions stay as they were."""
    kept, position = [], 0
    for start, end, words in _marks(text):
        if words is None:
            kept += [text[position:start], " " * (end - start)]
            position = end
    return "".join([*kept, text[position:]])


def parts(text: str) -> Iterator[tuple[int, int, str | None]]:
    """The start and end of each part, and the heading it stands under if the text had to be cut."""
    start, section = 0, None
    if len(text) > PART_CHARS:
        for position, words in headings(text):
            if position - start >= _SHORTEST:
                yield from _paragraphs(text, start, position, section)
                start = position
            section = words
    yield from _paragraphs(text, start, len(text), section)


def _paragraphs(text: str, start: int, end: int, section: str | None) -> Iterator[tuple[int, int, str | None]]:
    while end - start > PART_CHARS:
        limit = start + PART_CHARS
        gap = text.rfind("\n\n", start + _SHORTEST, limit)
        cut = gap + 2 if gap >= 0 else start + passage_ends(text[start : limit + 1], PART_CHARS)[0]
        yield start, cut, section
        start = cut
    yield start, end, section
