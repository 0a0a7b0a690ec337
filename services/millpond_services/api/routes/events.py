"""`GET /api/v2/events`: the event feed as server-sent events.

The feed only wakes a listener. What it is sent comes from `e_audit list`, asked with its own key each time, so lanes,
`require_lane` and revocation hold as for any call, and a slow listener falls behind without holding memory.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import msgspec
import nats.errors
from aiohttp import web
from nats.aio.msg import Msg

from millpond import limits
from millpond.errors import MillpondError, Refusal, TryAgain, invalid
from millpond.wire.audit import Events
from millpond.wire.common import raise_refusal
from millpond_services.api.gateway import Gateway
from millpond_services.store.tables.feed import FeedEnd

PATH = "/api/v2/events"
_KEEP_ALIVE_SECONDS = 15
_REST_SECONDS = 0.05
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}


def _start(request: web.Request) -> int | None:
    if request.query.keys() - {"lane", "since_seq", "event_type"}:
        raise invalid(f"{PATH} takes `lane`, `since_seq` and `event_type`")
    given = request.headers.get("Last-Event-ID") or request.query.get("since_seq")
    try:
        return None if given is None else int(given)
    except ValueError:
        raise invalid("`since_seq` and Last-Event-ID take the `seq` of an event") from None


def _frame(name: str, data: object, seq: int | None = None) -> bytes:
    return (b"" if seq is None else b"id: %d\n" % seq) + b"event: %s\ndata: %s\n\n" % (
        name.encode(),
        msgspec.json.encode(data),
    )


class _Feed:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._alarms: set[asyncio.Event] = set()
        self._closing = False

    async def close(self, _app: web.Application) -> None:
        self._closing = True
        for alarm in self._alarms:
            alarm.set()

    @contextlib.asynccontextmanager
    async def _next_change(self) -> AsyncIterator[asyncio.Event]:
        """Listens for one message only, so that a bulk load does not cost each listener a callback a record."""
        broker, alarm = self._gateway.node.broker, asyncio.Event()

        async def ring(_message: Msg) -> None:
            alarm.set()

        subscription = await broker.nc.subscribe(broker.subject("events.*"), cb=ring, max_msgs=1)
        self._alarms.add(alarm)
        try:
            yield alarm
        finally:
            self._alarms.discard(alarm)
            with contextlib.suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def _after(self, request: web.Request, seq: int) -> Events:
        asked = {"action": "list", "since_seq": seq, "page_size": limits.PAGE_SIZE}
        asked |= {"lanes": request.query.getall("lane", None), "event_type": request.query.get("event_type")}
        answer = await self._gateway.send(request, "e_audit", msgspec.json.encode(asked))
        return msgspec.json.decode(raise_refusal(answer), type=Events)

    async def stream(self, request: web.Request) -> web.StreamResponse:
        await self._gateway.grant(request)
        if (seq := _start(request)) is None:
            seq = await self._gateway.node.stores.ask(FeedEnd(), int)
        await self._after(request, seq)  # A refusal gets its status while it still can.
        response = web.StreamResponse(headers=_HEADERS)
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            # With an id from the start, a listener that reconnects before its first event misses none.
            await response.write(b"retry: 1000\nid: %d\n\n" % seq)
            try:
                await self._follow(request, response, seq)
            except MillpondError as error:
                await response.write(_frame("error", Refusal(error.problem)))
        return response

    async def _follow(self, request: web.Request, response: web.StreamResponse, seq: int) -> None:
        while not self._closing:
            async with self._next_change() as alarm:
                try:
                    # Read first: a filter that matches nothing then need not search the same changes again.
                    end = await self._gateway.node.stores.ask(FeedEnd(), int)
                    page = await self._after(request, seq)
                except TryAgain:
                    await response.write(b": waiting\n\n")
                    await asyncio.sleep(1)
                    continue
                if page.events:
                    await response.write(b"".join(_frame(each.event_type, each, each.seq) for each in page.events))
                    seq = page.events[-1].seq
                if page.next_cursor:
                    continue
                seq = max(seq, end)
                await self._rest(request, response, alarm, end)
            await asyncio.sleep(_REST_SECONDS)
            if request.transport is None:
                return

    async def _rest(self, request: web.Request, response: web.StreamResponse, alarm: asyncio.Event, end: int) -> None:
        """Until there may be news. An alarm can be lost with a connection, so it also looks, which writes nothing."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                    await alarm.wait()
                return
            await response.write(b": idle\n\n")
            try:
                await self._gateway.grant(request, fresh=False)
                if await self._gateway.node.stores.ask(FeedEnd(), int, fresh=False) != end:
                    return
            except MillpondError:
                return  # The fresh read that follows meets it too, or shows that the store lagged.


def add_routes(app: web.Application, gateway: Gateway) -> None:
    feed = _Feed(gateway)
    app.on_shutdown.append(feed.close)
    app.router.add_get(PATH, feed.stream, allow_head=False)
