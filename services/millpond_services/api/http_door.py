"""The `api` service: HTTP in front of the NATS operations."""

import hmac

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from millpond import discovery, limits
from millpond.errors import HTTP_STATUS, MillpondError, Refusal, SetupError, TryAgain, invalid
from millpond.listening import serve_http
from millpond.wire.common import check_request_size
from millpond_services.api.operations import OPERATIONS
from millpond_services.node import Node

_ANSWER_SECONDS = 120
_ERROR_START = b'{"error":'


def json_response(body: bytes, status: int = 200) -> web.Response:
    if body.startswith(_ERROR_START):
        status = HTTP_STATUS[msgspec.json.decode(body, type=Refusal).error.code]
    return web.Response(body=body, status=status, content_type="application/json")


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException as refused:
        error = MillpondError("not_found", "no such route; operations are POST /api/v2/<name>")
        response = json_response(msgspec.json.encode(Refusal(error.problem)))
        if isinstance(refused, web.HTTPMethodNotAllowed):
            error = invalid(f"this route takes {refused.headers['Allow']}")
            response = json_response(msgspec.json.encode(Refusal(error.problem)))
            response.set_status(refused.status)
            response.headers["Allow"] = refused.headers["Allow"]
        return response
    except MillpondError as error:
        return json_response(msgspec.json.encode(Refusal(error.problem)))


class Gateway:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._starting = set(node.config.local_plugins)

    async def health(self, _request: web.Request) -> web.Response:
        """Ready when a store answers, and the plugins that start with the engine have been up."""
        for name in list(self._starting):
            if not await self._node.plugins[name].healthy():
                raise TryAgain(f"the plugin {name} is starting")
            self._starting.discard(name)
        await self._node.broker.request(f"$SRV.PING.{self._node.broker.settings.prefix}", b"", 2)
        return json_response(b'{"status":"ready"}')

    async def operation(self, request: web.Request) -> web.Response:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        given = secret.strip().encode(errors="replace")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given, self._node.token.encode()):
            raise MillpondError("unauthorized", "send the engine's token as `Authorization: Bearer <token>`")
        name = f"e_{request.match_info['name']}"
        if name not in OPERATIONS:
            raise web.HTTPNotFound
        check_request_size(request.content_length or 0)
        try:
            body = await request.read()
        except web.HTTPRequestEntityTooLarge:
            check_request_size(limits.REQUEST_BYTES + 1)
        broker = self._node.broker
        return json_response(await broker.request(broker.subject(f"api.{name}"), body, _ANSWER_SECONDS))


async def serve(node: Node) -> None:
    if not node.token:
        raise SetupError("the api service needs a secret; set MILLPOND_TOKEN")
    gateway = Gateway(node)
    app = web.Application(middlewares=[_refusals], client_max_size=limits.REQUEST_BYTES + 1)
    app.router.add_get("/health", gateway.health)
    app.router.add_post("/api/v2/{name}", gateway.operation)
    await serve_http(app, "api", discovery.HTTP_PORT)
