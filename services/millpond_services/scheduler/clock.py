"""The `scheduler` service: a rederive event at start, on each hour, and when a plugin that was down is back."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from millpond import times
from millpond.bus.broker import Broker
from millpond.retry import persist
from millpond_services.node import Node
from millpond_services.plugin_calls import PluginClient
from millpond_services.scheduler.events import Cause, request_sweep

HOUR = 3600 * times.SECOND
_WATCH_SECONDS = 5


async def serve(node: Node) -> None:
    if not node.config.cron_enabled:
        return
    await _request(node.broker, "start")
    plugins = [node.plugins[name] for each in node.config.plan if (name := node.config.profile.plugin_of(each))]
    watches = [_watch(node.broker, each, starting=each.name in node.config.local_plugins) for each in plugins]
    await asyncio.gather(strike_hours(node.broker), *watches)


async def strike_hours(
    broker: Broker, now: Callable[[], int] = times.now, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
) -> None:
    """Every scheduler names the event by its hour, and the broker keeps the first."""
    struck = now() // HOUR
    while True:
        # Short sleeps notice a machine that was suspended.
        await sleep(min(60, (HOUR - now() % HOUR) / times.SECOND))
        if (hour := now() // HOUR) != struck:
            await _request(broker, "hour", f"hour-{hour}")
            struck = hour


async def _watch(broker: Broker, plugin: PluginClient, *, starting: bool) -> None:
    if starting:
        await plugin.until_healthy()
    while True:
        if not await plugin.healthy():
            await plugin.until_healthy()
            await _request(broker, "plugin_back")
        await asyncio.sleep(_WATCH_SECONDS)


async def _request(broker: Broker, cause: Cause, identity: str | None = None) -> None:
    await persist(partial(request_sweep, broker, cause, identity), "scheduler_waiting")
