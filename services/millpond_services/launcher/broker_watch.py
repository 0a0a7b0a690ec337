"""Restarts a broker whose JetStream hangs, as nats-server 2.9's does for good once a write has found the disk full."""

import asyncio
import contextlib
from pathlib import Path

import msgspec

from millpond.logs import log
from millpond_services.launcher.children import Child
from millpond_services.launcher.nats_server import has_room

_LOOK_SECONDS = 3
_HUNG_SECONDS = 15


async def watch_broker(broker: Child, port: int, token: str, data: Path) -> None:
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        if not await _hangs(port, token):
            continue
        log.error("broker_hangs", disk_full=not has_room(data))
        while not has_room(data):
            await asyncio.sleep(0.5)
        broker.kill()


async def _hangs(port: int, token: str) -> bool:
    """Whether it greets a client and then cannot list its streams. By hand, to keep the supervisor small."""
    greeted = False
    with contextlib.suppress(OSError, asyncio.IncompleteReadError):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            try:
                async with asyncio.timeout(_HUNG_SECONDS):
                    await reader.readline()
                    greeted = True
                    login = msgspec.json.encode({"auth_token": token, "verbose": False})
                    writer.write(b"CONNECT %s\r\nSUB watch 1\r\nPUB $JS.API.STREAM.LIST watch 0\r\n\r\n" % login)
                    await reader.readuntil(b"MSG watch")
            except TimeoutError:
                return greeted
    return False
