"""The exchange with one peer: pages of changes are asked of one engine and applied to the other, both ways."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable

import msgspec
from msgspec import Raw, Struct

from millpond import times
from millpond.client.over_http import HttpTransport
from millpond.errors import MillpondError, Refusal, TryAgain, as_error, invalid
from millpond.logs import log
from millpond.retry import pause
from millpond.wire.common import check_request_size
from millpond.wire.peers import Applied, AskNews, Peer
from millpond_services.node import Node
from millpond_services.peers.book import Book, Entry, Flow
from millpond_services.store.tables.news import HasNews

type Side = Callable[[bytes, float], Awaitable[bytes]]
"""Sends a body to an engine's `e_peer`, with a time limit."""

_CALL_SECONDS = 50
_PROBE_SECONDS = 10
_TURN_SECONDS = 5
"""How long one direction runs before the other gets its turn."""
_LONGEST_PAUSE_SECONDS = 10


class _Page(Struct):
    copies: Raw
    """Passed on unread."""
    cursor: str | None
    more: bool


async def _call[T](side: Side, kind: type[T], seconds: float = _CALL_SECONDS, **fields: object) -> T:
    body = msgspec.json.encode(fields)
    check_request_size(len(body))
    reply = await side(body, seconds)
    try:
        if reply.startswith(b'{"error":'):
            raise as_error(msgspec.json.decode(reply, type=Refusal).error)
        return msgspec.json.decode(reply, type=kind)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        raise invalid("the answer is not a Millpond engine's; check `url`") from None


class Link:
    def __init__(self, node: Node, book: Book, entry: Entry) -> None:
        self._broker, self._stores, self._book, self.entry = node.broker, node.stores, book, entry
        self._turn = asyncio.Lock()
        self._caught_up: bool | None = None
        self._synced_at: str | None = None
        self._error: str | None = None

    def describe(self) -> Peer:
        entry, caught_up = self.entry, self._caught_up
        return Peer(
            name=entry.name,
            url=entry.url,
            take=entry.take.lanes,
            share=entry.share.lanes,
            interval=entry.interval,
            state="failing"
            if self._error
            else "waiting"
            if caught_up is None
            else "in_sync"
            if caught_up
            else "catching_up",
            received=entry.take.moved,
            sent=entry.share.moved,
            synced_at=self._synced_at,
            error=self._error,
        )

    async def probe(self) -> None:
        """Raises if the peer refuses the key or the lanes. One that is down may be added, and shows as failing."""
        take, share = self.entry.take.lanes, self.entry.share.lanes
        try:
            async with self._remote() as remote:
                if take:
                    await _call(remote, _Page, _PROBE_SECONDS, action="changes", lanes=take, page_size=1)
                if share:
                    await _call(remote, Applied, _PROBE_SECONDS, action="apply", lanes=share)
        except TryAgain as error:
            self._error = error.message
        except MillpondError as error:
            raise invalid(f"the peer does not accept this `key` for these lanes: {error.message}") from None

    async def follow(self) -> None:
        failures = 0
        while self.entry.interval:
            if self._caught_up and not self._error and await self._is_quiet():
                self._synced_at = times.iso(times.now())
            else:
                await self._catch_up()
            failures = failures + 1 if self._error else 0
            await asyncio.sleep(max(self.entry.interval, pause(failures, _LONGEST_PAUSE_SECONDS)))

    async def sync(self) -> None:
        """Returns once both sides have all that either had at the call, or on a failure, which `describe` shows."""
        self._caught_up = False
        await self._catch_up()

    async def _is_quiet(self) -> bool:
        """Whether a round would find nothing. A round's reads are fresh, and so may each append to an engine's log."""
        take, share = self.entry.take, self.entry.share
        try:
            if await self._stores.ask(HasNews(AskNews(share.lanes, share.cursor, take.receipt)), bool, fresh=False):
                return False
            async with self._remote("peer/news") as remote:
                theirs = {"lanes": take.lanes, "cursor": take.cursor, "receipt": share.receipt}
                return not await _call(remote, bool, _PROBE_SECONDS, **theirs)
        except MillpondError:
            return False  # The round reports it.

    async def _catch_up(self) -> None:
        while self._is_current:
            async with self._turn:
                try:
                    self._caught_up, self._error = await self._round(), None
                except MillpondError as error:
                    if error.message != self._error:
                        log.warning("peer_failing", peer=self.entry.name, code=error.code)
                    self._error = error.message
                    return
            if self._caught_up:
                self._synced_at = times.iso(times.now())
                return

    @property
    def _is_current(self) -> bool:
        return self._book.entries.get(self.entry.name) is self.entry

    async def _local(self, body: bytes, seconds: float) -> bytes:
        return await self._broker.request(self._broker.subject("api.e_peer"), body, seconds)

    @contextlib.asynccontextmanager
    async def _remote(self, path: str = "e_peer") -> AsyncIterator[Side]:
        transport = HttpTransport(self.entry.url, self.entry.key)
        await transport.open()
        try:
            yield lambda body, seconds: transport.send(path, body, seconds)
        finally:
            await transport.close()

    async def _round(self) -> bool:
        entry = self.entry
        try:
            async with self._remote() as remote:
                taken = await self._move(entry.take, remote, self._local)
                return await self._move(entry.share, self._local, remote) and taken
        except MillpondError as error:
            marks = (entry.take.cursor, entry.take.receipt, entry.share.cursor, entry.share.receipt)
            if error.code != "conflict" or not any(marks):
                raise
        # One of the two was emptied, or restored to an earlier state.
        log.warning("peer_starting_over", peer=entry.name)
        entry.start_over()
        self._book.save()
        return False

    async def _move(self, flow: Flow, sender: Side, receiver: Side) -> bool:
        """Returns whether the receiver has caught up. The cursor moves only past what it has stored."""
        if not flow.lanes:
            return True
        common = {"lanes": flow.lanes, "via": self.entry.via}

        def ask(cursor: str | None) -> asyncio.Task[_Page]:
            return asyncio.create_task(_call(sender, _Page, _CALL_SECONDS, action="changes", cursor=cursor, **common))

        deadline, coming = time.monotonic() + _TURN_SECONDS, ask(flow.cursor)
        try:
            while True:
                page = await coming
                if not self._is_current:
                    return False
                if goes_on := page.more and time.monotonic() < deadline:
                    coming = ask(page.cursor)
                offer = {"copies": page.copies, "receipt": flow.receipt, **common}
                result = await _call(receiver, Applied, _CALL_SECONDS, action="apply", **offer)
                if (page.cursor, result.receipt) != (flow.cursor, flow.receipt):
                    flow.cursor, flow.receipt, flow.moved = page.cursor, result.receipt, flow.moved + result.applied
                    self._book.save()
                if not goes_on:
                    return not page.more
                self._caught_up, self._error = False, None
        finally:
            coming.cancel()
            await asyncio.gather(coming, return_exceptions=True)
