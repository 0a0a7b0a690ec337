"""`millpond serve`: the whole engine on one machine."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from millpond import discovery
from millpond.config.load import LOCAL_PLUGINS_VARIABLE, Config
from millpond.logs import log
from millpond.sockets import SOCKETS_VARIABLE, listen
from millpond_services.launcher import registry
from millpond_services.launcher.broker_watch import watch_broker
from millpond_services.launcher.children import Child
from millpond_services.launcher.nats_server import broker_child
from millpond_services.launcher.runnable import BACK, MONITOR, MONITORS_VARIABLE
from millpond_services.launcher.welcome import welcome
from millpond_services.locks import hold_folder

LOOPBACK = "127.0.0.1"
_BACKGROUND_NICENESS = 5


@dataclass(frozen=True)
class Addresses:
    nats_port: int
    http_port: int
    nats_url: str | None


async def serve(config: Config, data: Path, addresses: Addresses) -> None:
    processes = registry.processes(config)
    with hold_folder(data), contextlib.ExitStack() as stack:
        token = discovery.engine_token(data)
        sockets = {"api": stack.enter_context(listen(LOOPBACK, addresses.http_port))}
        environment = os.environ | {"MILLPOND_TOKEN": token}
        ports, brokers = [_port(sockets["api"])], []
        nats_url = addresses.nats_url
        # Held while the plugins get their ports, so that none of them takes the broker's.
        with listen(LOOPBACK, 0 if nats_url else addresses.nats_port) as reserved:
            sockets |= {name: stack.enter_context(listen(LOOPBACK, 0)) for name in registry.local_plugins(config)}
            monitors = {process: stack.enter_context(listen(LOOPBACK, 0)) for process in processes}
            nats_port = _port(reserved)
        if nats_url is None:
            ports.append(nats_port)
            nats_url = f"nats://{LOOPBACK}:{nats_port}"
            brokers.append(broker_child(data, nats_port, token))
            environment[registry.OWN_BROKER_VARIABLE] = "1"
        environment |= {"MILLPOND_NATS_URL": nats_url, LOCAL_PLUGINS_VARIABLE: _plugin_urls(config, sockets)}
        probes = {process: f"http://{LOOPBACK}:{_port(listener)}" for process, listener in monitors.items()}
        environment[MONITORS_VARIABLE] = msgspec.json.encode(probes).decode()
        with contextlib.suppress(OSError):
            discovery.announce(data, ports)
        workers = [
            _worker(process, names, config, data, environment, sockets | {MONITOR: monitors[process]})
            for process, names in processes.items()
        ]
        children = [*workers, *brokers]
        watches = [partial(watch_broker, broker, nats_port, token, data) for broker in brokers]
        await _supervise(children, [partial(_until_ready, children, ports[0], nats_url, data), *watches])


def _port(listener: socket.socket) -> int:
    return int(listener.getsockname()[1])


def _plugin_urls(config: Config, sockets: dict[str, socket.socket]) -> str:
    """Each entry that points at a built-in plugin's shipped port, moved to the port that it got here."""
    moved = {
        urlsplit(config.plugins[registry.entry_of(name)].url).netloc: f"{LOOPBACK}:{_port(sockets[name])}"
        for name in registry.local_plugins(config)
    }
    parts = {name: urlsplit(config.plugins[name].url) for name in config.as_shipped}
    urls = {name: url._replace(netloc=moved[url.netloc]).geturl() for name, url in parts.items() if url.netloc in moved}
    return msgspec.json.encode(urls).decode()


def _worker(
    process: str,
    names: list[str],
    config: Config,
    data: Path,
    environment: dict[str, str],
    sockets: dict[str, socket.socket],
) -> Child:
    command = [sys.executable, "-P", "-m", "millpond_services", "run", *names, "--data", str(data), "--name", process]
    if config.folder:
        command += ["--conf", str(config.folder)]
    held = {name: sockets[name].fileno() for name in [*names, MONITOR] if name in sockets}
    environment = environment | {SOCKETS_VARIABLE: msgspec.json.encode(held).decode()}
    return Child(process, command, environment, list(held.values()), _BACKGROUND_NICENESS * (process == BACK))


async def _supervise(children: list[Child], jobs: Sequence[Callable[[], Coroutine[Any, Any, None]]]) -> None:
    """Children stop in the order given, and start in the reverse."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        for child in reversed(children):
            child.start()
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job()) for job in (*jobs, *(child.keep_running for child in children))]
            await stop.wait()
            for task in tasks:
                task.cancel()
    finally:
        for child in children:
            await child.stop()
    log.info("engine_stopped")


async def _until_ready(children: list[Child], http_port: int, nats_url: str, data: Path) -> None:
    while not await _healthy(http_port):
        await asyncio.sleep(0.1)
    for child in children:
        child.proven = True
    log.info("engine_ready", http_port=http_port, data=str(data))
    print(welcome(http_port, nats_url, data), flush=True)


async def _healthy(port: int) -> bool:
    """By hand, because an HTTP library would double the supervisor's memory."""
    with socket.socket() as connection, contextlib.suppress(OSError):
        connection.setblocking(False)
        loop = asyncio.get_running_loop()
        await loop.sock_connect(connection, (LOOPBACK, port))
        await loop.sock_sendall(connection, b"GET /health HTTP/1.0\r\n\r\n")
        return b" 200 " in await loop.sock_recv(connection, 16)
    return False
