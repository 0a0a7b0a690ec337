"""The leaf values of JSON content."""

import json

# Numbers stay as they were written.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def split_leaves(text: str) -> tuple[list[tuple[str, str]], str]:
    """The (nearest key, value) leaves of the object or array that `text` starts with, and the text after it."""
    start = len(text) - len(text.lstrip())
    if not text.startswith(("{", "["), start):
        return [], text
    try:
        document, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return [], text
    leaves = []
    stack = [("value", document)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += [(key, item) for item in reversed(value)]
        elif value is not None and value != "":
            leaves.append((_encodable(key), _encodable(value) if isinstance(value, str) else json.dumps(value)))
    return leaves, text[end:]


def _encodable(text: str) -> str:
    """JSON escapes can spell half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
