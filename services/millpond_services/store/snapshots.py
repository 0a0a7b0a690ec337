"""The snapshots on the shelf. Any store may add one, and removes only those that its own verified one outranks."""

import asyncio
import re

from millpond.errors import TryAgain
from millpond.logs import log
from millpond_services.archive.shelf import Folder, open_shelf
from millpond_services.node import Node
from millpond_services.store import snapshot
from millpond_services.store.dumping import dumping
from millpond_services.store.snapshot import Damaged, Header, in_thread
from millpond_services.store.store import Store
from millpond_services.store.tables.position import break_is_unannounced

type Rank = tuple[int, int]

_NAME = re.compile(r"(\d{20})-(\d{16})\.snapshot")


def _name(rank: Rank) -> str:
    return f"{rank[0]:020d}-{rank[1]:016d}.snapshot"


class Snapshots:
    def __init__(self, node: Node, store: Store) -> None:
        self._store = store
        self.shelf = open_shelf(node.config.settings.snapshots or node.data / "snapshots")
        self._tried: set[Rank] = set()

    async def sizes(self) -> dict[Rank, int]:
        sizes = await asyncio.to_thread(self.shelf.sizes)
        named = ((_NAME.fullmatch(name), size) for name, size in sizes.items())
        return {(int(found[1]), int(found[2])): size for found, size in named if found}

    async def take(self) -> Header:
        """Returns once the shelf holds the present state, read back and checked, and nothing older."""
        store = self._store
        await store.until(lambda txn: not break_is_unannounced(txn))
        async with store.copying:
            with store.scratch() as folder:
                try:
                    async with dumping(store) as (header, pieces):
                        with (folder / "snapshot").open("wb") as file:
                            async for piece in pieces:
                                file.write(piece)
                except OSError as error:
                    raise TryAgain(f"cannot write a snapshot in {folder}: {error.strerror}") from None
                await asyncio.to_thread(self.shelf.write, _name(header.rank), Folder(folder).read("snapshot"))
                # Removing a large file takes longer than many queries.
                await asyncio.to_thread((folder / "snapshot").unlink)
            try:
                await asyncio.to_thread(snapshot.check, self.shelf.read(_name(header.rank)))
            except Damaged as error:
                raise TryAgain(f"the new snapshot {self.shelf}/{_name(header.rank)} {error}") from None
            older = [_name(rank) for rank in await self.sizes() if rank < header.rank]
            await asyncio.to_thread(self.shelf.remove, older)
        log.info("snapshot_taken", entry=header.position.seq, records=header.records)
        return header

    async def install_newer(self) -> list[str] | None:
        """None once the store has the state of a snapshot ahead of it. Otherwise, what is wrong with each such one."""
        with self._store.database.read() as txn:
            here = snapshot.header_of(txn).rank
        faults = []
        ahead = {rank for rank in await self.sizes() if rank > here}
        for rank in sorted(ahead - self._tried, reverse=True):
            file = f"{self.shelf}/{_name(rank)}"
            try:
                header = await self._store.install(in_thread(self.shelf.read(_name(rank))))
            except Damaged as error:
                log.error("snapshot_damaged", file=file, reason=str(error))
                faults.append(f"{file} {error}")
            else:
                self._tried.add(rank)
                log.info("snapshot_installed", file=file, entry=header.position.seq, records=header.records)
                return None
        return faults
