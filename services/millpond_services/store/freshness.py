"""Makes a read see every write that any store has acknowledged."""

import asyncio

from nats.aio.msg import Msg

from millpond.bus import streams
from millpond.bus.broker import Broker
from millpond.bus.commit import log_entry
from millpond.errors import TryAgain
from millpond_services.store.room import FULL
from millpond_services.store.store import Store
from millpond_services.store.tables.receipts import ENTRY_RESULTS

_CATCH_UP_SECONDS = 15


class Freshness:
    """A store that is alone made every acknowledgement itself. Beside others, it appends an empty entry and waits."""

    def __init__(self, broker: Broker, store: Store, *, may_be_alone: bool) -> None:
        self._broker = broker
        self._store = store
        self._alone = may_be_alone
        self.has_company = False
        """Whether another store has been heard."""
        self._running: asyncio.Task[None] | None = None
        self._next: asyncio.Task[None] | None = None

    async def greet(self) -> None:
        """Tells the other stores of this one and hears from them. Call it before answering any commit."""
        subject, inbox = self._broker.subject("store.hello"), self._broker.nc.new_inbox()

        async def hear(message: Msg) -> None:
            if message.reply != inbox:
                self._alone, self.has_company = False, True
                if message.reply:
                    await message.respond(b"")

        await self._broker.nc.subscribe(subject, cb=hear)
        await self._broker.nc.subscribe(inbox, cb=hear)
        await self._broker.publish(subject, b"", inbox)

    async def catch_up(self) -> None:
        if self._alone:
            return
        if self._store.disk_full:
            raise TryAgain(f"{FULL}; free some space", "overloaded")
        # An entry already on its way may be older than a write that this reader has seen acknowledged.
        if self._next is None:
            self._next = asyncio.create_task(self._pass_barrier(self._running))
        await asyncio.shield(self._next)

    async def _pass_barrier(self, previous: asyncio.Task[None] | None) -> None:
        if previous and not previous.done():
            await asyncio.wait([previous])
        self._running, self._next = self._next, None
        identity, data = log_entry([])
        try:
            async with asyncio.timeout(_CATCH_UP_SECONDS):
                while not await self._append(data):
                    await self._broker.repair(streams.LOG)
                await self._store.until(lambda txn: ENTRY_RESULTS.get(txn, identity))
        except TimeoutError:
            raise TryAgain("the store cannot reach the end of the log; try again shortly") from None

    async def _append(self, data: bytes) -> bool:
        try:
            self._store.log_end = await self._broker.store(self._broker.subject("log"), data, 0.5)
        except TryAgain as error:
            if error.code == "overloaded":
                raise
            return False
        return True
