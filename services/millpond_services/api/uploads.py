"""Reads HTTP bodies. Large ones take turns, so that many at once need no more memory than a few."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from aiohttp import web

from millpond.errors import TryAgain, invalid
from millpond.limits import MIB
from millpond.wire.common import check_request_size

_FREE_BYTES = MIB
"""A body of this size never waits."""
_ROOM_BYTES = 64 * MIB
"""On its way to the store a body is copied about ten times."""
_TURN_SECONDS = 60
_UPLOAD_SECONDS = 300


class Uploads:
    def __init__(self, room: int = _ROOM_BYTES, turn_seconds: float = _TURN_SECONDS) -> None:
        self._room = room
        self._turn_seconds = turn_seconds
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @contextlib.asynccontextmanager
    async def body(self, request: web.Request, max_bytes: int) -> AsyncIterator[bytes]:
        """Holds the body's room until the block ends. Refuses with `overloaded` if its turn does not come."""
        check_request_size(request.content_length or 0, max_bytes)
        parts: list[bytes] = []
        size = held = 0
        try:
            try:
                async with asyncio.timeout(_UPLOAD_SECONDS):
                    while part := await request.content.readany():
                        parts.append(part)
                        check_request_size(size := size + len(part), max_bytes)
                        if size > _FREE_BYTES and not held:
                            stated = None if "Content-Encoding" in request.headers else request.content_length
                            held = await self._take(stated or max_bytes)
            except TimeoutError:
                raise invalid(f"the body did not arrive in {_UPLOAD_SECONDS} s; send it in smaller parts") from None
            parts = [b"".join(parts)]
            yield parts[0]
        finally:
            self._room += held
            self._freed.set()

    async def _take(self, size: int) -> int:
        try:
            async with asyncio.timeout(self._turn_seconds), self._queue:
                while size > self._room:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise TryAgain("other large requests are in progress; send this one later", "overloaded") from None
        self._room -= size
        return size
