"""Carries an HTTP caller's request to the NATS operations."""

import hmac
from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web

from millpond.discovery import KEY_PREFIX
from millpond.errors import HTTP_STATUS, MillpondError, Refusal
from millpond.wire.keys import KEY_HEADER, Limit
from millpond_services.api.access import grant_for, hash_of, read_limit
from millpond_services.api.call import Grant
from millpond_services.api.forwarding import Forwarder
from millpond_services.api.uploads import Uploads
from millpond_services.node import Node
from millpond_services.store.tables.keys import Key, ValidKey

_ANSWER_SECONDS = 120
_SMALL_BODY = 64 * 1024
_HEADER_ROOM = 64 * 1024
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def json_response(body: bytes, status: int = 200) -> web.Response:
    """A refusal gets the status of its code."""
    if body.startswith(b'{"error":'):
        status = HTTP_STATUS[msgspec.json.decode(body, type=Refusal).error.code]
    return web.Response(body=body, status=status, content_type="application/json", headers=_HEADERS.get(status))


class Gateway:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.uploads = Uploads()
        self._request: Callable[[str, bytes, float, dict[str, str] | None], Awaitable[bytes]] = node.broker.request

    async def listen(self) -> None:
        # Under `serve` the store shares this process, and cannot fail without it.
        if not self.node.own_broker:
            await (forwarder := Forwarder(self.node.broker)).listen()
            self._request = forwarder.request

    async def grant(self, request: web.Request, *, fresh: bool = True) -> Grant:
        """What the caller may do now, for a route that is not an operation. Refuses one with no valid key.

        Without `fresh` a revocation may be seen a moment late, so show the caller no record on the strength of it.
        """
        headers = self._credentials(request)
        hashed = headers.get(KEY_HEADER)
        key = await self.node.stores.ask(ValidKey(hashed), Key, fresh=fresh) if hashed else None
        return grant_for(key, headers)

    async def forward(self, request: web.Request, operation: str, max_bytes: int) -> bytes:
        """Checks the caller, and returns the operation's answer to the request's body."""
        self._credentials(request)
        # The store checks the key with the call. Only a body that is costly to take in is worth asking it twice.
        if request.content_length is None or request.content_length > _SMALL_BODY:
            await self.grant(request)
        room = self.node.broker.nc.max_payload - _HEADER_ROOM
        async with self.uploads.body(request, min(max_bytes, room)) as body:
            return await self.send(request, operation, body)

    async def send(self, request: web.Request, operation: str, body: bytes, limit: Limit | None = None) -> bytes:
        """The operation's answer to `body`, asked as the request's caller. `limit` replaces the caller's own."""
        headers = self._credentials(request) | (limit.header() if limit else {})
        return await self._request(self.node.broker.subject(f"api.{operation}"), body, _ANSWER_SECONDS, headers or None)

    def _credentials(self, request: web.Request) -> dict[str, str]:
        """The headers that tell a store who is calling."""
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        limit = read_limit(request.headers)
        headers = limit.header() if limit else {}
        if hmac.compare_digest(secret.encode(errors="replace"), self.node.token.encode()):
            return headers
        if not secret.startswith(KEY_PREFIX):
            raise MillpondError("unauthorized", "send the engine's token or a key as `Authorization: Bearer <secret>`")
        return headers | {KEY_HEADER: hash_of(secret)}
