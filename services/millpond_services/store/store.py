"""One store: its database, the in-memory views over it, and a way to wait for it."""

import asyncio
import contextlib
import shutil
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from millpond_services.query.views import Views
from millpond_services.store import blocks, snapshot
from millpond_services.store.applier import Applied, apply_entries, applying
from millpond_services.store.brake import Brake
from millpond_services.store.database import DATA_FILE, Database, Txn
from millpond_services.store.pacing import in_slices
from millpond_services.store.roll import Roll
from millpond_services.store.schema import TABLES
from millpond_services.store.tables.position import Position, position


class Store:
    """Applying and reading share one thread, so a reader that does not await sees database and views agree."""

    def __init__(self, folder: Path) -> None:
        self._scratch = folder / "scratch"
        shutil.rmtree(self._scratch, ignore_errors=True)
        self.database = Database(folder, TABLES)
        self.views = Views()
        self.brake = Brake(folder / DATA_FILE)
        with self.database.read() as txn:
            self.position = position(txn)
        self.copying = asyncio.Lock()
        """Held to keep a transaction open across an `await`, and to replace the database."""
        self.erasure_step: str | None = None
        """What this store's part in clearing an erasure is at, for `status`."""
        self.roll: Roll | None = None
        """The other members, once a service runs this store."""
        self.log_end = 0
        """A sequence that the log is known to have reached, by which the follower tells idleness from a stall."""
        self.disk_full = False
        """Set while the log cannot be applied for lack of room."""
        self.writing = asyncio.Lock()
        """Held to change the database, or to keep it from changing."""
        self._moved = asyncio.Event()
        self._missed: list[Callable[[Database], object]] | None = None

    async def apply(self, entries: Sequence[tuple[Position, bytes]]) -> Applied:
        """Readers are let in meanwhile, and see none of the entries until all are on disk."""
        applied = Applied()
        async with self.writing:
            await in_slices(applying(self.database, entries, applied))
        if self._missed is not None:
            self._missed.append(partial(apply_entries, entries=entries))
        self.position = entries[-1][0]
        self.views.outdate(applied.touched)
        self._wake()
        return applied

    async def change(self, write: Callable[[Txn], None]) -> None:
        """For the little that a store finds out by itself, rather than from an entry."""

        def make(database: Database) -> None:
            with database.write() as txn:
                write(txn)

        async with self.writing:
            make(self.database)
        if self._missed is not None:
            self._missed.append(make)
        self._wake()

    def _wake(self) -> None:
        self._moved.set()
        self._moved = asyncio.Event()

    async def until(self, holds: Callable[[Txn], object]) -> None:
        """Returns once `holds` is true of the store. It is tried again after each transaction."""
        while True:
            with self.database.read() as txn:
                if holds(txn):
                    return
            await self._moved.wait()

    @contextlib.contextmanager
    def long_read(self) -> Iterator[Txn]:
        """A transaction that stays open for as long as a copy takes."""
        with self.brake.ready(), self.database.read() as txn:
            yield txn

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the store's disk, for whoever holds `copying`."""
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        try:
            yield self._scratch
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    @contextlib.asynccontextmanager
    async def _fresh(self) -> AsyncIterator[Database]:
        async with self.copying:
            with self.scratch() as folder, contextlib.closing(Database(folder, TABLES, sync=False)) as fresh:
                yield fresh

    async def install(self, pieces: AsyncIterator[bytes]) -> snapshot.Header:
        """Replaces the whole state by a snapshot's, or raises and changes nothing. The log must not be applied now."""
        async with self._fresh() as fresh:
            header = await snapshot.load(pieces, fresh)
            await asyncio.to_thread(fresh.env.sync, True)
            self.database.adopt(fresh)
        self.position, self.views = header.position, Views()
        self._wake()
        return header

    async def rewrite(self) -> None:
        """Moves to a new file that never held what was deleted before this call. Reads and writes go on meanwhile."""
        async with self._fresh() as fresh:
            missed: list[Callable[[Database], object]] = []
            self._missed = missed
            try:
                with self.long_read() as txn:
                    for rows in blocks.slices(txn):
                        snapshot.add_rows(fresh, rows)
                        await asyncio.sleep(0)
                await asyncio.to_thread(fresh.env.sync, True)
                # Two steps for each one that the follower takes, so that the copy catches up under any load.
                while True:
                    async with self.writing:
                        for step in missed[:2]:
                            step(fresh)
                        del missed[:2]
                        if not missed:
                            self.database.adopt(fresh)
                            return
                    await asyncio.sleep(0)
            finally:
                self._missed = None

    def close(self) -> None:
        self.database.close()
