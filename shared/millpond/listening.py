"""Serves an HTTP application on its port, or on a socket that the supervisor holds for it."""

import asyncio
import os
import socket

import msgspec
from aiohttp import web

from millpond.sockets import SOCKETS_VARIABLE, listen


def inherited_socket(name: str) -> socket.socket | None:
    inherited = msgspec.json.decode(os.environ.get(SOCKETS_VARIABLE, "{}"), type=dict[str, int])
    return socket.socket(fileno=inherited[name]) if name in inherited else None


async def serve_http(app: web.Application, name: str, default_port: int) -> None:
    """`MILLPOND_HOST` and `MILLPOND_HTTP_PORT` say where, for a service that runs alone."""
    host, port = os.environ.get("MILLPOND_HOST", "127.0.0.1"), int(os.environ.get("MILLPOND_HTTP_PORT", default_port))
    await serve_on(app, inherited_socket(name) or listen(host, port))


async def serve_on(app: web.Application, listener: socket.socket) -> None:
    """Until cancelled."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        await asyncio.Future()
    finally:
        await runner.cleanup()
