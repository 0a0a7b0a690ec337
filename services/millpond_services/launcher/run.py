"""`millpond run`: services and plugins in this process, until a signal."""

import asyncio
import contextlib
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

from millpond import discovery
from millpond.bus.broker import Broker
from millpond.bus.commit import Stores
from millpond.bus.consumer import GRACE_SECONDS
from millpond.bus.fitness import check_broker
from millpond.bus.roaming import roam
from millpond.config.load import Config
from millpond.errors import SetupError
from millpond.listening import serve_http
from millpond_services.launcher import memory
from millpond_services.launcher.registry import BULK, EXPRESS, OWN_BROKER_VARIABLE, PLUGINS, SERVICES, entry_of
from millpond_services.monitor.probes import Probes
from millpond_services.node import Node, Service
from millpond_services.plugin_calls import PluginClient
from millpond_services.tasks import Tasks


async def run(names: list[str], config: Config, data: Path, nats_url: str) -> None:
    known = [*SERVICES, *config.profile.ingest, *PLUGINS]
    if unknown := [name for name in names if name not in (*known, *EXPRESS, *BULK)]:
        raise SetupError(f"there is no service {unknown[0]!r} under this profile; choose among {', '.join(known)}")
    if PLUGINS.keys().isdisjoint(names):
        memory.share_one_heap()
    main = asyncio.current_task()
    assert main
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, lambda: main.cancelling() or main.cancel())
    with contextlib.suppress(asyncio.CancelledError):
        async with contextlib.AsyncExitStack() as stack:
            probes = Probes(names)
            if job := probes.job():
                (await stack.enter_async_context(Tasks())).start(job())
            jobs = {name: _plugin(name, config) for name in names if name in PLUGINS}
            if services := {name: _service(name) for name in names if name not in PLUGINS}:
                node = probes.node = await stack.enter_async_context(
                    connected_node(config, data, nats_url, "+".join(services))
                )
                jobs |= {name: partial(service, node) for name, service in services.items()}
                jobs["broker"] = partial(_stay_connected, node.broker)
                jobs["roaming"] = partial(roam, node.broker)
            jobs["memory"] = memory.return_free_pages
            memory.settle()
            # By then each job has run up to its first wait, and has registered its checks and queues.
            asyncio.get_running_loop().call_later(0.02, setattr, probes, "started", True)
            await _run_jobs(jobs, probes.node.doors if probes.node else [])


def _service(name: str) -> Service:
    if name in SERVICES:
        service: Service = import_module(SERVICES[name].module).serve
        return service
    return partial(import_module("millpond_services.pipeline.components").serve, name)


def _plugin(name: str, config: Config) -> Callable[[], Awaitable[None]]:
    plugin = config.plugins[entry_of(name)]
    app = import_module(PLUGINS[name].module).application(plugin)
    return partial(serve_http, app, name, urlsplit(plugin.url).port or 80)


@contextlib.asynccontextmanager
async def connected_node(config: Config, data: Path, nats_url: str, name: str) -> AsyncIterator[Node]:
    token = discovery.client_token(nats_url)
    broker = Broker(config.settings.broker)
    own = OWN_BROKER_VARIABLE in os.environ
    try:
        await broker.connect(nats_url, token, f"millpond {name}", own=own)
        if not own:
            await check_broker(broker)
        stores = Stores(broker)
        await stores.listen()
        async with aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding"),
        ) as http:
            plugins = {name: PluginClient(name, plugin, http) for name, plugin in config.plugins.items()}
            yield Node(config, broker, stores, http, plugins, data, token or "", own)
    finally:
        with contextlib.suppress(Exception):
            async with asyncio.timeout(2):
                await broker.nc.close()


async def _stay_connected(broker: Broker) -> None:
    """A new process reads its credentials again."""
    await broker.closed.wait()
    raise ConnectionError("the broker closed the connection for good")


async def _run_jobs(jobs: dict[str, Callable[[], Awaitable[None]]], doors: list[Callable[[], Awaitable[None]]]) -> None:
    """Until one fails or this is cancelled. A job that returns has nothing to do, which is no reason to exit."""
    tasks = {name: asyncio.ensure_future(job()) for name, job in jobs.items()}
    try:
        await asyncio.gather(*map(asyncio.shield, tasks.values()), asyncio.Future())
    finally:
        # Calls in hand need the components, which may be in this process.
        await asyncio.gather(*(close() for close in doors))
        # The others need the store to finish what they have in hand.
        for last in (False, True):
            stopping = [task for name, task in tasks.items() if (name == "store") == last]
            # More than once, since nats-py swallows a cancellation in places.
            while running := [task for task in stopping if task.cancel()]:
                await asyncio.wait(running, timeout=GRACE_SECONDS + 2)
            await asyncio.gather(*stopping, return_exceptions=True)
