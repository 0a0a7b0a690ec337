"""`GET /openapi.json`."""

from functools import cache

import msgspec
from aiohttp import web

from millpond_services.api.gateway import Gateway, json_response
from millpond_services.api.openapi import document


@cache
def _encoded() -> bytes:
    return msgspec.json.encode(document())


def add_routes(app: web.Application, gateway: Gateway) -> None:
    async def openapi(request: web.Request) -> web.Response:
        await gateway.grant(request)
        return json_response(_encoded())

    for path in ("/openapi.json", "/api/v2/openapi.json"):
        app.router.add_get(path, openapi)
