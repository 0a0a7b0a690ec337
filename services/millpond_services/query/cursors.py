"""Cursors: where a list stopped, tied to the request that made it."""

import base64
import zlib

import msgspec
from msgspec.structs import replace

from millpond.errors import invalid
from millpond.wire.common import Paged


def _seal(request: Paged, state: bytes) -> bytes:
    asked = replace(request, action=None, cursor=None, page_size=1)
    return zlib.crc32(state, zlib.crc32(msgspec.msgpack.encode(asked))).to_bytes(4)


def write_cursor(request: Paged, state: object) -> str:
    packed = msgspec.msgpack.encode(state)
    return base64.urlsafe_b64encode(_seal(request, packed) + packed).decode()


def read_cursor[T](request: Paged, kind: type[T]) -> T | None:
    if request.cursor is None:
        return None
    try:
        raw = base64.urlsafe_b64decode(request.cursor)
        if raw[:4] == _seal(request, raw[4:]):
            return msgspec.msgpack.decode(raw[4:], type=kind)
    except ValueError, msgspec.DecodeError:
        pass
    raise invalid("`cursor` is not from this query; pass `next_cursor` with the other arguments unchanged")
