"""Carries an HTTP caller's request to the NATS operations."""

import hmac

import msgspec
from aiohttp import web

from millpond.errors import HTTP_STATUS, MillpondError, Refusal
from millpond.wire.common import check_request_size
from millpond_services.node import Node

_ANSWER_SECONDS = 120


def json_response(body: bytes, status: int = 200) -> web.Response:
    """A refusal gets the status of its code."""
    if body.startswith(b'{"error":'):
        status = HTTP_STATUS[msgspec.json.decode(body, type=Refusal).error.code]
    return web.Response(body=body, status=status, content_type="application/json")


class Gateway:
    def __init__(self, node: Node) -> None:
        self.node = node

    async def forward(self, request: web.Request, operation: str, max_bytes: int) -> bytes:
        """Checks the caller, and returns the operation's answer to the request's body."""
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        given = secret.strip().encode(errors="replace")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given, self.node.token.encode()):
            raise MillpondError("unauthorized", "send the engine's token as `Authorization: Bearer <token>`")
        broker = self.node.broker
        body = await _read_body(request, min(max_bytes, broker.nc.max_payload - 1024))
        return await broker.request(broker.subject(f"api.{operation}"), body, _ANSWER_SECONDS)


async def _read_body(request: web.Request, max_bytes: int) -> bytes:
    check_request_size(request.content_length or 0, max_bytes)
    body = bytearray()
    while chunk := await request.content.readany():
        body += chunk
        check_request_size(len(body), max_bytes)
    return bytes(body)
