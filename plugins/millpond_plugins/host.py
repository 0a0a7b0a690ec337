"""The HTTP side of a plugin: `/invoke`, `/invoke_batch` and `/health` around one function."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, get_args

import msgspec
from aiohttp import web

from millpond import limits
from millpond.errors import HTTP_STATUS, MillpondError, Refusal
from millpond.logs import log
from millpond.wire.common import decode
from millpond.wire.plugins import URGENCY_HEADER, Batch, BatchReply, Urgency

type Work[T] = Callable[[list[T], Urgency], Awaitable[Sequence[object]]]
"""One result for each item. A `MillpondError` becomes the matching status, and anything else a 500."""

_CHARS_PER_TURN = 4096


def add_route[T](
    app: web.Application, path: str, kind: type[T], work: Callable[[T, Urgency], Awaitable[object]]
) -> None:
    async def handle(request: web.Request) -> web.Response:
        urgency: Any = request.headers.get(URGENCY_HEADER)
        try:
            body = decode(await request.read(), kind)
            answer, status = await work(body, urgency if urgency in get_args(Urgency) else "main"), 200
        except MillpondError as error:
            answer, status = Refusal(error.problem), HTTP_STATUS[error.code]
        except web.HTTPException:
            raise
        except Exception:
            log.exception("plugin_crashed", path=path)
            return web.Response(status=500)
        return web.Response(body=msgspec.json.encode(answer), status=status, content_type="application/json")

    app.router.add_post(path, handle)


def plugin_application[T](kind: type[T], work: Work[T]) -> web.Application:
    async def invoke(item: T, urgency: Urgency) -> object:
        return (await work([item], urgency))[0]

    async def invoke_batch(batch: Batch[T], urgency: Urgency) -> object:
        return BatchReply(list(await work(batch.items, urgency)))

    async def health(_request: web.Request) -> web.Response:
        return web.Response(body=b'{"status":"ok","batch":true}', content_type="application/json")

    app = web.Application(client_max_size=32 * limits.MIB)
    add_route(app, "/invoke", kind, invoke)
    add_route(app, "/invoke_batch", Batch[kind], invoke_batch)  # type: ignore[valid-type]
    app.router.add_get("/health", health)
    return app


class Turns:
    """Lets other requests, a waiting question above all, in between the pieces of a long one."""

    def __init__(self) -> None:
        self._chars = 0

    async def after(self, text: str) -> None:
        self._chars += len(text)
        if self._chars > _CHARS_PER_TURN:
            self._chars = 0
            await asyncio.sleep(0)
