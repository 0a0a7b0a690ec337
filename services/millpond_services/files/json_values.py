"""Streams the values of JSON Lines, and of a JSON file of any size."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from millpond.wire.capture import PAYLOAD_BYTES
from millpond_services.files.items import OVERSIZE, BadFile

_DECODER = json.JSONDecoder(strict=False)
# Also comment lines, and the fence around JSON that was copied from a chat.
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a]+|(?:```|//|#)[^\n]*\n|```\Z)*+")
_HEADING = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*+(?:```|//|#)[^\n]*\n)++")
_CHUNK = 1 << 20

type Values = Iterator[tuple[int, Any]]
"""Each value with the line it starts on. A `BadFile` stands in for one that could not be read."""


def line_values(file: TextIO) -> Values:
    for number, raw in enumerate(iter(lambda: file.readline(PAYLOAD_BYTES), ""), 1):
        if len(line := raw) == PAYLOAD_BYTES:
            while line and not line.endswith("\n"):
                line = file.readline(_CHUNK)
            yield number, BadFile(OVERSIZE)
        elif (line := raw.strip("\ufeff\x1a\x1e, \t\r\n")) and not line.startswith(("#", "//", "```")):
            try:
                yield number, _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                yield number, BadFile(_reason(error))


def file_values(file: TextIO) -> Values:
    """The elements of a top-level array, or else each top-level value. Nothing after a fault can be read."""
    text, position, line = "", 0, 1
    in_array = ended = False
    while True:
        start = _BETWEEN.match(text, position).end()  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        position = start
        if text.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        if ended and position == len(text):
            if in_array:
                yield line, BadFile("corrupt: the JSON is cut short, for its array is never closed")
            return
        try:
            value, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            # A fault near the end of what was read may only be the end of the chunk.
            at = error.pos if isinstance(error, json.JSONDecodeError) else position
            cut_short = str(error).startswith("Unterminated") or (len(text) - at < 4096 and "\n" not in text[at:])
            if ended or not cut_short:
                yield line + text.count("\n", position, at), BadFile(_reason(error))
                return
        else:
            # Nor is a number that near the end sure to be whole.
            if ended or end < len(text) - 2:
                yield line, value
                line += text.count("\n", position, end)
                position = end
                continue
        if len(text) - position > PAYLOAD_BYTES:
            yield line, BadFile(f"{OVERSIZE}; write the file as an array or as JSON Lines")
            return
        more = file.read(max(_CHUNK, len(text) - position))
        text, position, ended = text[position:] + more, 0, not more


def unwrapped(document: bytes) -> bytes:
    """Without the comment lines above it, or the fence around it."""
    heading = _HEADING.match(document)
    return document[heading.end() :].rstrip().removesuffix(b"```") if heading else document


def _reason(error: Exception) -> str:
    cause = (
        error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else "too deep, or a number too long"
    )
    return f"corrupt: not valid JSON ({cause})"
