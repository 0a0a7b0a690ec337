"""Serves an HTTP application on its port, or on a socket that the supervisor holds for it."""

import asyncio
import os
import socket

import msgspec
from aiohttp import web

from millpond.sockets import SOCKETS_VARIABLE, listen


async def serve_http(app: web.Application, name: str, default_port: int) -> None:
    """Until cancelled. `MILLPOND_HOST` and `MILLPOND_PORT` say where, for a service that runs alone."""
    inherited = msgspec.json.decode(os.environ.get(SOCKETS_VARIABLE, "{}"), type=dict[str, int])
    if name in inherited:
        listener = socket.socket(fileno=inherited[name])
    else:
        listener = listen(
            os.environ.get("MILLPOND_HOST", "127.0.0.1"), int(os.environ.get("MILLPOND_PORT", default_port))
        )
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        await asyncio.Future()
    finally:
        await runner.cleanup()
