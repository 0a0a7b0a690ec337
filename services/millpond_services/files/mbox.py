"""Streams an mbox, holding one message at a time."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from millpond.wire.capture import PAYLOAD_BYTES
from millpond_services.files.items import OVERSIZE, BadFile, Capture, Failed
from millpond_services.files.names import Names, digest

_CHUNK = 1 << 20
# A line of text that starts with "From " and was not escaped is followed by no header, or is no sender and time.
_SEPARATOR = re.compile(rb"\nFrom (?:[^\n]{0,300}\d:\d\d[^\n]{0,60}|\S{0,300} ?\r?)\n(?=[!-9;-~]{1,100}:)")
_LONGEST_SEPARATOR = 600
_ESCAPED = re.compile(rb"\n>(>*From )")
_HEADERS_END = re.compile(rb"\n\r?\n")
_MESSAGE_ID = re.compile(rb"^message-id:\s{0,20}<?([^\s<>]+)", re.I | re.M)


def is_mbox(head: bytes) -> bool:
    return _SEPARATOR.match(b"\n" + head.lstrip(b"\xef\xbb\xbf\r\n")) is not None


def read_mbox(file: BinaryIO, uri: str, path: str) -> Iterator[Capture | Failed]:
    """A message is named by its Message-ID, so adding or removing others changes nothing about it."""
    names = Names(uri)
    for number, stored in enumerate(_messages(file), 1):
        if stored is None:
            yield Failed(path, f"message {number} is {OVERSIZE}")
            continue
        message = _ESCAPED.sub(rb"\n\1", stored).rstrip(b"\r\n") + b"\n"
        end = _HEADERS_END.search(message)
        found = _MESSAGE_ID.search(message, 0, end.start() if end else len(message))
        yield Capture("email", names.next(found[1] if found else digest(message)), message)


def _messages(file: BinaryIO) -> Iterator[bytes | None]:
    """None stands for a message that is too large."""
    buffer = bytearray(b"\n" + file.read(_CHUNK).lstrip(b"\xef\xbb\xbf\r\n"))
    if not (opening := _SEPARATOR.match(buffer)):
        raise BadFile("corrupt: an mbox starts with a `From ` line, followed by headers")
    del buffer[: opening.end()]
    searched, dropped = 0, False
    while True:
        if found := _SEPARATOR.search(buffer, searched):
            yield None if dropped or found.start() > PAYLOAD_BYTES else bytes(buffer[: found.start()])
            del buffer[: found.end()]
            searched, dropped = 0, False
        elif chunk := file.read(_CHUNK):
            if len(buffer) > PAYLOAD_BYTES + _LONGEST_SEPARATOR:
                del buffer[:-_LONGEST_SEPARATOR]
                dropped = True
            searched = max(len(buffer) - _LONGEST_SEPARATOR, 0)
            buffer += chunk
        else:
            yield None if dropped or len(buffer) > PAYLOAD_BYTES else bytes(buffer)
            return
