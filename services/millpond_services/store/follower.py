"""Feeds the log to a store, in order and without a gap, whatever happened to the broker in between."""

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial

import lmdb

from millpond import metrics, times
from millpond.bus import streams
from millpond.bus.broker import Broker, Stored
from millpond.bus.commit import log_entry
from millpond.bus.pull import Delivery, Puller
from millpond.errors import TryAgain
from millpond.logs import log
from millpond_services.store.applier import Answer
from millpond_services.store.room import is_full
from millpond_services.store.store import Store
from millpond_services.store.tables.position import LogIncomplete, Position, note_break
from millpond_services.tasks import Tasks

_BYTES_PER_TRANSACTION = 256 * 1024
_ANSWERS_STALE_AFTER = 120 * times.SECOND
_BEHIND_AFTER = 3 * times.SECOND
_STALL_SECONDS = 1.5
_PLACING_SECONDS = 0.25


class Follower:
    def __init__(self, broker: Broker, store: Store, recover: Callable[[LogIncomplete], Awaitable[None]]) -> None:
        """`recover` moves the store past entries that the log no longer has, or raises."""
        self._recover = recover
        self._broker = broker
        self._store = store
        self._stream = broker.stream_name(streams.LOG)
        self.caught_up = asyncio.Event()
        """Set once the store has reached what was the log's end when it started."""
        self.behind = False
        """Whether it is working through entries that are seconds old."""
        self._held = Tasks()

    async def run(self) -> None:
        async with self._held:
            await self._keep_following()

    async def _keep_following(self) -> None:
        while True:
            try:
                with contextlib.suppress(TryAgain):
                    await self._follow(*await self._locate())
            except LogIncomplete as lack:
                await self._recover(lack)
            except lmdb.Error:
                if not is_full(self._store.database.folder):
                    raise
                if not self._store.disk_full:
                    log.error("disk_full", folder=str(self._store.database.folder))
                self._store.disk_full = True
                await asyncio.sleep(1)
            await asyncio.sleep(0.05)

    async def _locate(self) -> tuple[int, int, int]:
        """The log's epoch, the first sequence to apply, and the last there is."""
        info = await self._broker.ensure(streams.LOG)
        # During an election any server answers, from a copy that may be far behind.
        if not info.get("cluster", {"leader": True}).get("leader"):
            raise TryAgain("the log has no leader")
        epoch = int(info["config"].get("description") or 0)
        first, last = max(1, info["state"]["first_seq"]), info["state"]["last_seq"]
        here = self._store.position
        if here.seq and not (epoch == here.epoch and await self._still_holds(here, first)):
            start = first if epoch > here.epoch else await self._first_after(here.time, first, last)
            log.warning("log_lost_entries", applied=here.seq, resuming_at=start)
            await self._store.change(partial(note_break, here=here))
            if epoch > here.epoch and first > 1:
                raise LogIncomplete("the log was made anew and trimmed while this store was away")
            # A fresh entry moves the store's position into the new log at once.
            return epoch, start, await self._append_nothing()
        if first > here.seq + 1:
            raise LogIncomplete(f"the log starts at entry {first} and this store has applied {here.seq}")
        return epoch, here.seq + 1, last

    async def _append_nothing(self) -> int:
        return await self._broker.store(self._broker.subject("log"), log_entry([])[1], 2)

    async def _still_holds(self, here: Position, first: int) -> bool:
        if here.seq < first:
            return True
        entry = await self._broker.message(streams.LOG, here.seq)
        if entry is None:
            # A leader that was just elected can be behind on reads, but not once it has taken a write.
            await self._append_nothing()
            entry = await self._broker.message(streams.LOG, here.seq)
        if entry is None and (await self._broker.state(streams.LOG)).first_seq > first:
            raise TryAgain("the log was trimmed meanwhile")
        return entry is not None and _micros(entry) == here.time // 1000

    async def _first_after(self, time: int, first: int, last: int) -> int:
        low, high = first, last + 1
        while low < high:
            middle = (low + high) // 2
            entry = await self._broker.message(streams.LOG, middle)
            if entry and _micros(entry) > time // 1000:
                high = middle
            else:
                low = middle + 1
        return low

    async def _follow(self, epoch: int, expected: int, last: int) -> None:
        """Reads through a throwaway consumer until it falls silent, leaves a gap or the connection is made anew."""
        name = await self._make_consumer(expected)
        puller = Puller(self._broker, self._stream, name, heartbeat=0.25)
        connection = self._broker.nc.stats["reconnects"]
        async with puller.listening():
            while True:
                if expected > last:
                    self.caught_up.set()
                # A server that has lost its first sequence (see `Broker.ensure`) starts each consumer at the beginning.
                batch = [entry for entry in await self._next_batch(puller, expected) if entry.seq >= expected]
                if not batch:
                    continue
                in_order = [entry.seq for entry in batch] == list(range(expected, expected + len(batch)))
                if not in_order or connection != self._broker.nc.stats["reconnects"]:
                    await self._check_gap(expected)
                    return
                remaining = batch[-1].remaining
                expected += len(batch)
                applied = await self._store.apply([(Position(epoch, e.seq, e.time), e.data) for e in batch])
                self._store.disk_full = False
                self.behind = remaining > 0 and _age(batch[-1]) > _BEHIND_AFTER
                metrics.STORE_LAG.labels("log").set(remaining)
                stale = 0 if self.caught_up.is_set() else times.now() - _ANSWERS_STALE_AFTER
                for answer in [each for each in applied.answers if each.time > stale]:
                    if self._store.brake.holds(answer.entry_bytes):
                        self._held.start(self._answer_late(answer))
                    else:
                        await self._broker.publish(answer.subject, answer.results)
                await asyncio.sleep(0)

    async def _answer_late(self, answer: Answer) -> None:
        await self._store.brake.wait()
        with contextlib.suppress(TryAgain):
            await self._broker.publish(answer.subject, answer.results)

    async def _make_consumer(self, start: int) -> str:
        """A cluster may place it on a server that has died, which never answers; so another is asked for meanwhile."""

        async def make() -> str:
            name = f"store-{secrets.token_hex(8)}"
            config = {
                "name": name,
                "deliver_policy": "by_start_sequence",
                "opt_start_seq": start,
                "ack_policy": "none",
                "mem_storage": True,
                "num_replicas": 1,
                "inactive_threshold": 30 * 10**9,
            }
            body = {"stream_name": self._stream, "config": config}
            await self._broker.api(f"CONSUMER.CREATE.{self._stream}.{name}", body)
            return name

        tries: list[asyncio.Task[str]] = []
        try:
            while not (ended := [each for each in tries if each.done()]):
                tries.append(asyncio.create_task(make()))
                await asyncio.wait(tries, timeout=_PLACING_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            return ended[0].result()
        finally:
            for each in tries:
                each.cancel()
            await asyncio.gather(*tries, return_exceptions=True)

    async def _next_batch(self, puller: Puller, expected: int) -> list[Delivery]:
        while True:
            due = self._store.log_end >= expected
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_STALL_SECONDS):
                    return await puller.take(256, _BYTES_PER_TRANSACTION)
            self.behind = False
            if due:
                self._store.log_end = 0
                raise TryAgain("the consumer is on a server whose copy of the log has stalled")

    async def _check_gap(self, expected: int) -> None:
        state = await self._broker.state(streams.LOG)
        if state.first_seq < expected < state.last_seq and not await self._broker.message(streams.LOG, expected):
            raise LogIncomplete(f"log entry {expected} is missing")


def _age(entry: Delivery) -> int:
    return times.now() - entry.time // 1000


def _micros(entry: Stored) -> int:
    return times.micros(datetime.fromisoformat(entry.time))
