"""Slows bulk work while the store is copied. LMDB then reuses no page, so every write makes its file larger."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

from millpond import limits

_LEAST_ALLOWANCE = 64 * limits.MIB
_ALLOWED_SHARE = 16
_BULK_BYTES = 8 * 1024
_HOLD_SECONDS = 1.5
"""Less than a sender waits before it appends its entry again."""


class Brake:
    """It holds back answers, not entries: their senders wait, while small writes and reads go on."""

    def __init__(self, file: Path, least_allowance: int = _LEAST_ALLOWANCE) -> None:
        self._file = file
        self._least_allowance = least_allowance
        self._copies = 0
        self._limit = 0
        self._released = asyncio.Event()

    @contextlib.contextmanager
    def ready(self) -> Iterator[None]:
        """Copies that overlap share the allowance of the first."""
        if not self._copies:
            size = self._file.stat().st_size
            self._limit, self._released = size + max(self._least_allowance, size // _ALLOWED_SHARE), asyncio.Event()
        self._copies += 1
        try:
            yield
        finally:
            self._copies -= 1
            if not self._copies:
                self._released.set()

    def holds(self, entry_bytes: int) -> bool:
        return self._copies > 0 and entry_bytes > _BULK_BYTES and self._file.stat().st_size > self._limit

    async def wait(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HOLD_SECONDS):
                await self._released.wait()
