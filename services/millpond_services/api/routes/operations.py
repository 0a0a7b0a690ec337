"""`POST /api/v2/<operation>`."""

from functools import partial

from aiohttp import web

from millpond_services.api.action import Operation
from millpond_services.api.gateway import Gateway, json_response
from millpond_services.api.operations import OPERATIONS
from millpond_services.api.routes.capture import status_of


def add_routes(app: web.Application, gateway: Gateway) -> None:
    async def call(operation: Operation, request: web.Request) -> web.Response:
        answer = await gateway.forward(request, operation.name, operation.max_bytes)
        return json_response(answer, status_of(answer) if operation.name == "e_capture" else 200)

    for operation in OPERATIONS.values():
        app.router.add_post(f"/api/v2/{operation.short_name}", partial(call, operation))
