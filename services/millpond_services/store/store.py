"""One store: its database, the in-memory views over it, and a way to wait for it."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from millpond_services.query.views import Views
from millpond_services.store.applier import Applied, apply_entries
from millpond_services.store.database import Database, Txn
from millpond_services.store.schema import TABLES
from millpond_services.store.tables.position import Position, position


class Store:
    """Applying and reading share one thread, so a reader that does not await sees database and views agree."""

    def __init__(self, folder: Path) -> None:
        self.database = Database(folder, TABLES)
        self.views = Views()
        with self.database.read() as txn:
            self.position = position(txn)
        self._moved = asyncio.Event()

    def apply(self, entries: Sequence[tuple[Position, bytes]]) -> Applied:
        applied = apply_entries(self.database, entries)
        self.position = entries[-1][0]
        self.views.outdate(applied.touched)
        self._moved.set()
        self._moved = asyncio.Event()
        return applied

    async def until(self, holds: Callable[[Txn], object]) -> None:
        """Returns once `holds` is true of the store. It is tried again after each transaction."""
        while True:
            with self.database.read() as txn:
                if holds(txn):
                    return
            await self._moved.wait()

    def close(self) -> None:
        self.database.close()
