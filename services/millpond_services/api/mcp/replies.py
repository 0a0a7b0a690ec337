"""Keeps a reply within what a model's context can spare."""

from collections.abc import Iterator
from typing import Any

import msgspec

REPLY_BYTES = 40_000
PAGE_SIZE = 10
CONTEXT_TOKENS = 8000
_SHORTEST_CUT = 200


def size_of(reply: object) -> int:
    return len(msgspec.json.encode(reply))


def shorten(reply: dict[str, Any], offset: int = 0) -> None:
    """Cuts the longest `content` fields until the reply fits, and says in each where to read on."""
    texts = [(holder, holder["content"]) for holder in _holders(reply)]
    length = min(REPLY_BYTES, max((len(text) for _, text in texts), default=0))
    while True:
        for holder, text in texts:
            holder["content"] = text[offset : offset + length]
            if offset + length < len(text):
                holder |= {"truncated": True, "next_content_offset": offset + length}
        if length <= _SHORTEST_CUT or (size := size_of(reply)) <= REPLY_BYTES:
            return
        length = max(_SHORTEST_CUT, int(length * 0.95 * REPLY_BYTES / size))


def _holders(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and isinstance(value.get("content"), str):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _holders(each)
