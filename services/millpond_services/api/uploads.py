"""Reads HTTP bodies. Large ones take turns, so that many at once need no more memory than a few."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from aiohttp import web

from millpond.errors import invalid
from millpond.limits import MIB
from millpond.wire.common import check_request_size
from millpond_services.api.room import Room

_FREE_BYTES = MIB
"""A body of this size never waits."""
_ROOM_BYTES = 64 * MIB
"""On its way to the store a body is copied about ten times."""
_TURN_SECONDS = 60
_UPLOAD_SECONDS = 300


class Uploads:
    def __init__(self, room: int = _ROOM_BYTES, turn_seconds: float = _TURN_SECONDS) -> None:
        self._room = Room(room, turn_seconds)

    @contextlib.asynccontextmanager
    async def body(self, request: web.Request, max_bytes: int) -> AsyncIterator[bytes]:
        """Holds the body's room until the block ends. Refuses with `overloaded` if its turn does not come."""
        check_request_size(request.content_length or 0, max_bytes)
        parts: list[bytes] = []
        size = 0
        async with contextlib.AsyncExitStack() as held:
            try:
                async with asyncio.timeout(_UPLOAD_SECONDS):
                    while part := await request.content.readany():
                        parts.append(part)
                        check_request_size(size := size + len(part), max_bytes)
                        if size - len(part) <= _FREE_BYTES < size:
                            stated = None if "Content-Encoding" in request.headers else request.content_length
                            await held.enter_async_context(self._room.taken(stated or max_bytes))
            except TimeoutError:
                raise invalid(f"the body did not arrive in {_UPLOAD_SECONDS} s; send it in smaller parts") from None
            parts = [b"".join(parts)]
            yield parts[0]
