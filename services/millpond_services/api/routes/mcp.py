"""`POST /mcp`: MCP over streamable HTTP. The query string takes the switches of `millpond mcp`."""

import asyncio
from importlib import import_module
from types import ModuleType
from typing import Any

import msgspec
from aiohttp import web

from millpond import limits
from millpond.errors import invalid
from millpond.wire.common import raise_refusal
from millpond.wire.keys import Limit
from millpond_services.api.gateway import Gateway
from millpond_services.api.mcp.offer import Offer
from millpond_services.api.mcp.tools import Tools

_SWITCHES = ("read_only", "allow_delete", "allow_admin")
_ON = {"": True, "1": True, "true": True, "0": False, "false": False}


def _offer(request: web.Request) -> Offer:
    """A misspelt switch is refused, since ignoring it could offer more than was meant."""
    switches = {name.replace("-", "_"): value.lower() for name, value in request.query.items() if name != "lane"}
    lanes = tuple(request.query.getall("lane", ()))
    if not all(lanes) or any(name not in _SWITCHES or value not in _ON for name, value in switches.items()):
        raise invalid(f"/mcp takes `lane` with a name, and {', '.join(_SWITCHES)} as true or false")
    return Offer(lanes, **{name: _ON[value] for name, value in switches.items()})


def add_routes(app: web.Application, gateway: Gateway) -> None:
    server: ModuleType | None = None

    async def mcp(request: web.Request) -> web.Response:
        nonlocal server
        caller = await gateway.grant(request)
        offer = _offer(request)
        grant = caller.within(offer.limit)
        limit = Limit(grant.access, None if grant.lanes is None else sorted(grant.lanes))

        async def ask(operation: str, fields: dict[str, Any]) -> dict[str, Any]:
            reply = await gateway.send(request, operation, msgspec.json.encode(fields), limit)
            return msgspec.json.decode(raise_refusal(reply), type=dict[str, Any])

        # On a thread, because the first import would hold up the store in this process for a second.
        server = server or await asyncio.to_thread(import_module, "millpond_services.api.mcp.server")
        async with gateway.uploads.body(request, limits.REQUEST_BYTES) as body:
            response: web.Response = await server.answer_http(Tools(offer, ask), request, body)
        return response

    app.router.add_route("*", "/mcp", mcp)
