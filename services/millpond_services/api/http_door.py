"""The `api` service: HTTP in front of the NATS operations."""

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from millpond import discovery
from millpond.errors import MillpondError, Problem, Refusal, SetupError
from millpond.listening import serve_http
from millpond.logs import log
from millpond_services.api import routes
from millpond_services.api.gateway import Gateway, json_response
from millpond_services.discover import declared
from millpond_services.node import Node


def _refused(problem: Problem) -> web.Response:
    return json_response(msgspec.json.encode(Refusal(problem)))


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound:
        return _refused(Problem("not_found", "no such route; operations are POST /api/v2/<name>"))
    except web.HTTPMethodNotAllowed as refused:
        response = _refused(Problem("invalid", f"this route takes {refused.headers['Allow']}"))
        response.set_status(refused.status)
        response.headers["Allow"] = refused.headers["Allow"]
        return response
    except MillpondError as error:
        return _refused(error.problem)
    except web.HTTPException, ConnectionError:
        raise
    except HttpProcessingError, web.RequestPayloadError:
        response = _refused(Problem("invalid", "the body cannot be read; check Content-Length and Content-Encoding"))
        response.force_close()
        return response
    except Exception:
        log.exception("route_crashed", route=request.path)
        return _refused(Problem("unavailable", "the engine failed on this call; its log has the place"))


async def serve(node: Node) -> None:
    if not node.token:
        raise SetupError("the api service needs a secret; set MILLPOND_TOKEN")
    app, gateway = web.Application(middlewares=[_refusals]), Gateway(node)
    await gateway.listen()
    for add_routes in declared(routes, "add_routes"):
        add_routes(app, gateway)
    await serve_http(app, "api", discovery.HTTP_PORT)
