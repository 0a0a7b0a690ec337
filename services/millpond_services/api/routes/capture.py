"""`POST /capture`."""

import re

from aiohttp import web

from millpond.wire.capture import REQUEST_BYTES
from millpond_services.api.gateway import Gateway, json_response

_CREATED = re.compile(rb'\{"source_id":"\w+","status":"created"')


def status_of(answer: bytes) -> int:
    """A batch is 200 whatever its results are."""
    return 201 if _CREATED.match(answer) else 200


def add_routes(app: web.Application, gateway: Gateway) -> None:
    async def capture(request: web.Request) -> web.Response:
        answer = await gateway.forward(request, "e_capture", REQUEST_BYTES)
        return json_response(answer, status_of(answer))

    app.router.add_post("/capture", capture)
