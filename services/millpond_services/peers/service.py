"""The `peers` service: keeps the list of peers and runs the exchange with each. An engine has one copy of it."""

import asyncio
import contextlib
from urllib.parse import urlsplit

import msgspec
from nats.aio.msg import Msg

from millpond.discovery import is_loopback
from millpond.errors import MillpondError, Refusal, invalid
from millpond.wire.common import check_lane, decode
from millpond.wire.peers import AddPeer, Peers, RemovePeer, SyncPeers
from millpond_services.locks import hold_folder
from millpond_services.node import Node
from millpond_services.peers.book import Book, Entry, Flow
from millpond_services.peers.link import Link

_SYNC_SECONDS = 60


def read_entry(request: AddPeer) -> Entry:
    try:
        url = urlsplit(request.url)
        (url.hostname or "").encode("idna")  # Raises for a name that could not be looked up.
        usable = (
            url.scheme in ("http", "https") and url.port != 0 and not (url.query or url.fragment or "@" in url.netloc)
        )
    except ValueError:
        usable = False
    if not usable or not url.hostname:
        raise invalid("`url` must be like https://host:8765, with no password or query")
    if url.scheme == "http" and not request.allow_http and not is_loopback(url.hostname):
        raise invalid("`url` would carry the key and records unencrypted; use https, or set `allow_http`")
    take, share = (Flow(sorted(map(check_lane, {*request.lanes, *only}))) for only in (request.take, request.share))
    if not take.lanes and not share.lanes:
        raise invalid("no lane is named; give `lanes`, `take` or `share`")
    return Entry(request.name, url.geturl().rstrip("/"), request.key, request.interval, take, share)


class _Links:
    def __init__(self, node: Node, book: Book, group: asyncio.TaskGroup) -> None:
        self._node, self._broker, self._book, self._group = node, node.broker, book, group
        self._running: dict[str, tuple[Link, asyncio.Task[None]]] = {}
        for entry in book.entries.values():
            self._start(Link(node, book, entry))

    def _start(self, link: Link) -> None:
        self._running[link.entry.name] = link, self._group.create_task(link.follow())

    def _named(self, name: str | None) -> list[Link]:
        if name is not None and name not in self._running:
            raise MillpondError("not_found", f"`name` {name} is no peer of this engine; see `millpond peer list`")
        return [self._running[each][0] for each in sorted(self._running) if name in (None, each)]

    async def _add(self, request: AddPeer) -> list[Link]:
        link = Link(self._node, self._book, entry := read_entry(request))
        await link.probe()
        if request.name in self._running:
            self._running[request.name][1].cancel()
            old = self._book.entries[request.name]
            if (old.url, old.take.lanes, old.share.lanes) == (entry.url, entry.take.lanes, entry.share.lanes):
                entry.take, entry.share, entry.via = old.take, old.share, old.via
        self._book.entries[entry.name] = entry
        self._book.save()
        self._start(link)
        return [link]

    def _remove(self, request: RemovePeer) -> list[Link]:
        links = self._named(request.name)
        self._running.pop(request.name)[1].cancel()
        del self._book.entries[request.name]
        self._book.save()
        return links

    async def _sync(self, request: SyncPeers) -> list[Link]:
        links = self._named(request.name)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SYNC_SECONDS):
                await asyncio.gather(*(link.sync() for link in links))
        return links

    async def answer(self, message: Msg) -> None:
        reply: Peers | Refusal
        try:
            match message.subject.rpartition(".")[2]:
                case "add":
                    links = await self._add(decode(message.data, AddPeer))
                case "remove":
                    links = self._remove(decode(message.data, RemovePeer))
                case "sync":
                    links = await self._sync(decode(message.data, SyncPeers))
                case _:
                    links = self._named(None)
            reply = Peers([link.describe() for link in links])
        except MillpondError as error:
            reply = Refusal(error.problem)
        await self._broker.publish(message.reply, msgspec.json.encode(reply))


async def serve(node: Node) -> None:
    folder = node.data / "peers"
    with hold_folder(folder):
        async with asyncio.TaskGroup() as group:
            links = _Links(node, Book(folder), group)

            async def receive(message: Msg) -> None:
                if message.reply:
                    group.create_task(links.answer(message))

            subscription = await node.broker.nc.subscribe(node.broker.subject("peers.*"), "peers", receive)
            try:
                await asyncio.Future()
            finally:
                await subscription.unsubscribe()
