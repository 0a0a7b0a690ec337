"""`rss`: polls RSS, Atom and RDF feeds. It fetches the addresses that it was given, and no link in them."""

import asyncio
from http import HTTPStatus
from typing import Annotated

import aiohttp
from msgspec import Meta
from yarl import URL

from millpond.config.plugins import Url
from millpond.errors import TryAgain, invalid
from millpond.wire.capture import PAYLOAD_BYTES
from millpond_services.files.feeds import feed_items
from millpond_services.files.items import BadFile, Failed
from millpond_services.sources.base import Poll, Seconds, Source
from millpond_services.sources.cursors import hidden

_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_REDIRECTS = 5
_FETCH_SECONDS = 60


class Rss(Source, frozen=True, kw_only=True):
    source_types = ("rss-item",)

    url: Url | None = None
    urls: Annotated[list[Url], Meta(max_length=10_000)] = []
    interval: Seconds = 900

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.feeds:
            raise invalid("`url` or `urls` is required")

    @property
    def feeds(self) -> list[URL]:
        return [URL(each) for each in dict.fromkeys([self.url, *self.urls]) if each]

    async def poll(self, poll: Poll) -> None:
        failures = []
        timeout, headers = aiohttp.ClientTimeout(_FETCH_SECONDS), {"User-Agent": "Millpond"}
        async with aiohttp.ClientSession(timeout=timeout, headers=headers, cookie_jar=aiohttp.DummyCookieJar()) as http:
            for url in self.feeds:
                try:
                    await _read_feed(poll, http, url)
                except BadFile as error:
                    failures.append(Failed(_shown(url), str(error)))
                except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                    failures.append(Failed(_shown(url), f"it cannot be fetched ({type(error).__name__})"))
        if len(failures) == len(self.feeds):
            raise TryAgain(f"{failures[0].path}: {failures[0].reason}")
        for failure in failures:
            await poll.outbox.add(failure)


def _shown(url: URL) -> str:
    """A private feed has its secret in the query or before the host."""
    return str(url.with_user(None).with_query(None).with_fragment(None))


async def _read_feed(poll: Poll, http: aiohttp.ClientSession, url: URL) -> None:
    if fetched := await _fetch(http, url, poll.cursor.get(name := hidden(str(url)), {})):
        data, conditions = fetched
        address = _shown(url) + (f"?{hidden(url.query_string)}" if url.query_string else "")
        for item in await asyncio.to_thread(lambda: list(feed_items(data, address))):
            await poll.outbox.add(item)
        poll.cursor[name] = conditions
        await poll.checkpoint()


async def _fetch(
    http: aiohttp.ClientSession, url: URL, conditions: dict[str, str]
) -> tuple[bytes, dict[str, str]] | None:
    """The feed and the headers to ask with next time, or None if it has not changed."""
    for _ in range(_REDIRECTS):
        async with http.get(url, headers=conditions, allow_redirects=False) as response:
            if response.status == HTTPStatus.NOT_MODIFIED:
                return None
            if (
                HTTPStatus.MULTIPLE_CHOICES < response.status < HTTPStatus.BAD_REQUEST
                and "Location" in response.headers
            ):
                url = _redirected(url, url.join(URL(response.headers["Location"])))
                continue
            if response.status != HTTPStatus.OK:
                raise BadFile(f"the server answered {response.status}")
            data = bytearray()
            while chunk := await response.content.readany():
                data += chunk
                if len(data) > PAYLOAD_BYTES:
                    raise BadFile(f"the feed is over {PAYLOAD_BYTES} bytes")
            given = {ask: response.headers.get(name, "") for name, ask in _VALIDATORS.items()}
            return bytes(data), {ask: value for ask, value in given.items() if value and value.isascii()}
    raise BadFile("it redirects too many times")


def _redirected(url: URL, target: URL) -> URL:
    """Within one site, or up to HTTPS: a feed's server must not be able to send the engine anywhere else."""
    same_site = (url.host or "").removeprefix("www.") == (target.host or "").removeprefix("www.")
    same_door = (url.scheme, url.port) == (target.scheme, target.port) or (target.scheme, target.port) == ("https", 443)
    if not (same_site and same_door):
        raise BadFile(f"it has moved to {_shown(target)}; put that address in sources.yaml if you trust it")
    return target
