"""The leaf values of JSON content."""

import json
from collections.abc import Iterator
from itertools import chain, repeat

# Numbers stay as they were written. An object becomes a flat tuple of names and values, a third the size of a dict.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=lambda pairs: tuple(chain(*pairs))
)


def split_leaves(text: str) -> tuple[list[tuple[str, str]], str]:
    """The (nearest key, value) leaves of the object or array that `text` starts with, and the text after it."""
    leaves, rest = stream_leaves(text)
    return list(leaves), rest


def stream_leaves(text: str) -> tuple[Iterator[tuple[str, str]], str]:
    """The same, one at a time."""
    start = len(text) - len(text.lstrip())
    if not text.startswith(("{", "["), start):
        return iter(()), text
    try:
        document, end = _DECODER.raw_decode(text, start)
    except ValueError, RecursionError:
        return iter(()), text
    return _leaves(document), text[end:]


def _leaves(document: object) -> Iterator[tuple[str, str]]:
    stack: list[Iterator[tuple[str, object]]] = [iter([("value", document)])]
    while stack:
        for key, value in stack[-1]:
            if isinstance(value, tuple | list):
                names, values = (value[::2], value[1::2]) if isinstance(value, tuple) else (repeat(key), value)
                stack.append(zip(names, values, strict=False))
                break
            if value is not None and value != "":
                yield _encodable(key), _encodable(value) if isinstance(value, str) else json.dumps(value)
        else:
            stack.pop()


def _encodable(text: str) -> str:
    """JSON escapes can spell half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
