"""`POST /api/v2/<operation>`."""

from functools import partial

from aiohttp import web

from millpond_services.api.action import Operation
from millpond_services.api.gateway import Gateway, json_response
from millpond_services.api.operations import OPERATIONS


def add_routes(app: web.Application, gateway: Gateway) -> None:
    async def call(operation: Operation, request: web.Request) -> web.Response:
        return json_response(await gateway.forward(request, operation.name, operation.max_bytes))

    for operation in OPERATIONS.values():
        app.router.add_post(f"/api/v2/{operation.short_name}", partial(call, operation))
