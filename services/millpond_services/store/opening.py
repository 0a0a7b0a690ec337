"""Opens a closed store to changes, once a loss of log entries is made good and the archive has nothing more."""

import asyncio
from functools import partial
from types import NoneType

from millpond.errors import SetupError, TryAgain
from millpond.logs import log
from millpond.retry import persist
from millpond_services.api.engine import Engine
from millpond_services.archive.restore import restore_missing
from millpond_services.scheduler.events import request_sweep
from millpond_services.store.tables.changes import last_change
from millpond_services.store.tables.position import BREAK, Open, Rebase, break_is_unannounced, is_closed, position
from millpond_services.store.trimming import Trimmer

_RESTORE_SILENCE_SECONDS = 30


async def open_at_start(engine: Engine, trimmer: Trimmer) -> None:
    """An open store is checked against the archive too, but does not wait for one that cannot be reached."""
    if not _needs_opening(engine):
        try:
            await restore_missing(engine)
        except TryAgain as error:
            log.warning("archive_not_checked", reason=error.message)
    while _needs_opening(engine):
        await _open(engine, trimmer)


async def keep_open(engine: Engine, trimmer: Trimmer) -> None:
    while True:
        await engine.store.until(lambda _txn: _needs_opening(engine))
        await _open(engine, trimmer)


def _needs_opening(engine: Engine) -> bool:
    with engine.read() as txn:
        return is_closed(txn) or break_is_unannounced(txn)


async def _open(engine: Engine, trimmer: Trimmer) -> None:
    node = engine.node
    with engine.read() as txn:
        rebase = Rebase(position(txn, BREAK)) if break_is_unannounced(txn) else None
    if rebase:
        await persist(partial(node.stores.commit_one, rebase, NoneType), "rebase_waiting")
        await persist(engine.freshness.catch_up, "rebase_waiting")
    # No write is acknowledged on top of a state that this store alone holds.
    await persist(trimmer.cover, "snapshot_waiting")
    await persist(partial(restore_missing, engine), "archive_waiting")
    with engine.read() as txn:
        holds_any = last_change(txn) > 0
    if holds_any:
        # The queues went with the log's entries, and restored records were never in them.
        await persist(partial(request_sweep, node.broker, "queues_lost"), "sweep_request_waiting")
    opened = await persist(partial(node.stores.commit_one, Open(), bool), "opening_waiting")
    await persist(engine.freshness.catch_up, "opening_waiting")
    if not opened:
        await _follow_another_restore(engine)


async def _follow_another_restore(engine: Engine) -> None:
    """A restore has further to go than the archive that this store sees. Another store may be carrying it out."""
    with engine.read() as txn:
        held = last_change(txn)
    try:
        async with asyncio.timeout(_RESTORE_SILENCE_SECONDS):
            await engine.store.until(lambda txn: last_change(txn) > held or not is_closed(txn))
    except TimeoutError:
        raise SetupError(
            f"a restore stopped at change {held}, and the archive no longer holds the rest; put that archive back, or "
            "start with an empty data folder"
        ) from None
