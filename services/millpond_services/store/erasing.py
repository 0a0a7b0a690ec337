"""Clears erased bytes out of the engine's files. Every store runs it, driven by its own state.

Each step can be repeated, and the job stays open in the store until all are done, so a crash only starts it again.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from types import NoneType

from millpond.logs import log
from millpond.retry import persist
from millpond_services.api.engine import Engine
from millpond_services.archive.keeper import Keeper
from millpond_services.graph.clearing import clear_entities
from millpond_services.graph.ids import is_entity_id
from millpond_services.store.database import LOCAL, Txn
from millpond_services.store.queue_clearing import FILE_FILLER, clear_queues
from millpond_services.store.roll import Roll, Wish
from millpond_services.store.snapshots import Snapshots
from millpond_services.store.tables import clearing
from millpond_services.store.tables.clearing import Cleared
from millpond_services.store.tables.erasures import ForgetTraces
from millpond_services.store.tables.position import Filler
from millpond_services.store.trimming import Trimmer

_CLEAN = b"clean_through"
_LOOK_SECONDS = 0.05


def clean_through(txn: Txn) -> int:
    """The last erasure that this store's own files, and its shelf of snapshots, hold nothing of."""
    return LOCAL.get(txn, _CLEAN) or 0


class Eraser:
    def __init__(self, engine: Engine, snapshots: Snapshots, trimmer: Trimmer, roll: Roll) -> None:
        self._engine = engine
        self._snapshots = snapshots
        self._trimmer = trimmer
        self._roll = roll

    async def run(self) -> None:
        def has_work(txn: Txn) -> bool:
            job = clearing.job(txn)
            return job.running or job.asked > clean_through(txn)

        while True:
            await self._engine.store.until(has_work)
            await self._round()
            self._engine.store.erasure_step = None

    async def _step[T](self, name: str, work: Callable[[], Awaitable[T]]) -> T:
        self._engine.store.erasure_step = name
        return await persist(work, "erasure_waiting", step=name)

    async def _round(self) -> None:
        node, store = self._engine.node, self._engine.store
        with self._engine.read() as txn:
            job, subjects = clearing.job(txn), clearing.subjects(txn)
        # A store that was away finds the job done, and has only its own files to clear.
        if job.running:
            await self._step("store", partial(self._roll.announce, Wish(job.asked)))
            await self._step("store", partial(self._commit, ForgetTraces()))
        await self._step("store", store.rewrite)
        if job.running:
            if any(map(is_entity_id, subjects)):
                await self._step("entities", partial(clear_entities, self._engine))
            await self._step("queues", partial(clear_queues, node.broker, subjects))
            await self._step("log", partial(self._commit, Filler(bytes(FILE_FILLER))))
            await self._step("log", partial(self._commit, Filler(b"")))
        snapshot = await self._step("snapshots", self._snapshots.take)
        await self._step("snapshots", partial(asyncio.to_thread, self._snapshots.shelf.remove_unfinished))
        await store.change(lambda txn: LOCAL.put(txn, _CLEAN, job.asked))
        if job.running:
            if "archive" not in node.config.profile.ingest:
                await self._step("archive", Keeper(node).scrub)
            await self._step("archive", partial(self._until_all_clean, job.asked))
            if await self._step("log", partial(self._trimmer.trim_below, snapshot)):
                await self._step("log", partial(self._commit, Cleared(job.asked)))
                log.info("erasure_cleared", through=job.asked)

    async def _commit(self, command: ForgetTraces | Filler | Cleared) -> None:
        await self._engine.node.stores.commit_one(command, NoneType)
        await self._engine.freshness.catch_up()

    async def _until_all_clean(self, erasure: int) -> None:
        archives = "archive" in self._engine.node.config.profile.ingest
        while True:
            members = await self._roll.call(Wish(erasure))
            behind = {each.kind for each in members if each.clean < erasure}
            if archives and all(each.kind != "archive" for each in members):
                behind.add("archive")
            if not behind:
                return
            self._engine.store.erasure_step = "archive" if "archive" in behind else "other stores"
            await asyncio.sleep(_LOOK_SECONDS)
