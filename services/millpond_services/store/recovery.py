"""Gets a store past entries that the log no longer has: from a snapshot or, failing that, from another store."""

import asyncio
import time

from millpond.errors import SetupError, TryAgain
from millpond.logs import log
from millpond.retry import persist
from millpond_services.node import Node
from millpond_services.store.snapshot import Damaged
from millpond_services.store.snapshots import Snapshots
from millpond_services.store.store import Store
from millpond_services.store.tables.position import LogIncomplete
from millpond_services.store.transfer import Transfers, fetch

_PATIENCE_SECONDS = 30
"""For another store to start, or to take the snapshot that follows a loss of log entries."""


async def recover(node: Node, store: Store, snapshots: Snapshots, transfers: Transfers, lack: LogIncomplete) -> None:
    log.warning("log_incomplete", reason=str(lack))
    deadline = time.monotonic() + (1 if node.own_broker else _PATIENCE_SECONDS)
    transfers.stranded = True
    while (faults := await persist(snapshots.install_newer, "snapshots_waiting")) is not None:
        if await _copy_another_store(node, store):
            break
        if time.monotonic() > deadline:
            why = "; ".join(faults) or f"{snapshots.shelf} has no newer snapshot"
            raise SetupError(
                f"{lack}, and {why}. Put the snapshot back, or start with an empty data folder beside the archive, "
                "or use `millpond restore`"
            )
        await asyncio.sleep(0.25)
    transfers.stranded = False


async def _copy_another_store(node: Node, store: Store) -> bool:
    try:
        header = await store.install(fetch(node.broker))
    except TryAgain, Damaged:
        return False
    log.info("store_copied", entry=header.position.seq, records=header.records)
    return True
