"""Keeps the log short, and keeps on the shelf a snapshot that the log goes on from."""

import asyncio

from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.logs import log
from millpond.retry import persist
from millpond_services.store.roll import Roll
from millpond_services.store.snapshot import Header, header_of
from millpond_services.store.snapshots import Snapshots
from millpond_services.store.store import Store
from millpond_services.store.tables.position import break_is_unannounced

_LOOK_SECONDS = 1
_LAGGARD_SECONDS = 10


class Trimmer:
    def __init__(self, broker: Broker, store: Store, snapshots: Snapshots, roll: Roll) -> None:
        self._broker = broker
        self._store = store
        self._snapshots = snapshots
        self._roll = roll

    async def run(self) -> None:
        await persist(self.cover, "snapshot_waiting")
        while True:
            seen = self._store.position
            await persist(self._trim_if_long, "snapshot_waiting")
            await self._store.until(lambda _txn, seen=seen: self._store.position != seen)  # type: ignore[misc]
            await asyncio.sleep(_LOOK_SECONDS)

    async def cover(self) -> None:
        """Takes a snapshot if a new store could not get here from what the shelf and the log hold."""
        first = (await self._broker.state(streams.LOG)).first_seq
        with self._store.database.read() as txn:
            needed = header_of(txn).last_break, max(0, first - 1)
        if needed > (0, 0) and max(await self._snapshots.sizes(), default=(0, 0)) < needed:
            await self._snapshots.take()

    async def _trim_if_long(self) -> None:
        held = (await self._broker.state(streams.LOG)).bytes
        if held <= self._broker.settings.log_bytes:
            return
        # A large store waits for a longer log, so that the cost of snapshots stays in proportion to the writes.
        if held > max((await self._snapshots.sizes()).values(), default=0) // 4:
            await self.trim_below(await self._snapshots.take())

    async def trim_below(self, verified: Header) -> bool:
        """Running stores get a moment to pass that entry; one that does not will install the snapshot.

        False if the log has lost entries since the snapshot: the same sequence may now be another entry.
        """
        seq = verified.position.seq
        deadline = asyncio.get_running_loop().time() + _LAGGARD_SECONDS
        while asyncio.get_running_loop().time() < deadline:
            if all(each.reached >= seq for each in await self._roll.call() if each.kind == "store"):
                break
        info = await self._broker.ensure(streams.LOG)
        with self._store.database.read() as txn:
            same_log = header_of(txn).last_break == verified.last_break and not break_is_unannounced(txn)
        if not same_log or int(info["config"].get("description") or 0) != verified.position.epoch:
            return False
        await self._broker.api(f"STREAM.PURGE.{self._broker.stream_name(streams.LOG)}", {"seq": seq}, 30)
        log.info("log_trimmed", below=seq)
        return True
