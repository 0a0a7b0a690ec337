"""What every process can serve about itself: `/live`, `/ready` and `/metrics`."""

import os
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from millpond import metrics
from millpond.errors import MillpondError
from millpond.listening import inherited_socket, serve_on
from millpond.sockets import listen
from millpond_services.launcher.runnable import MONITOR
from millpond_services.monitor.gauges import measure_engine
from millpond_services.node import Node


def faults(node: Node | None) -> dict[str, str]:
    """Why this process should not be given work, by the name of the check."""
    if node is None:
        return {}
    found = {name: reason for name, check in node.checks.items() if (reason := check())}
    if not node.broker.nc.is_connected:
        found["broker"] = "not connected"
    return found | dict.fromkeys(node.broker.unbound, "its queue is not there yet")


def metrics_response(text: bytes) -> web.Response:
    return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})


class Probes:
    """Live means that the event loop turns. A process that waits for the broker or catches up is live and not ready."""

    def __init__(self, names: list[str]) -> None:
        self.node: Node | None = None
        self.started = False
        self._names = names

    def job(self) -> Callable[[], Coroutine[Any, Any, None]] | None:
        """None unless a supervisor or `MILLPOND_MONITOR_PORT` asks for the probes."""
        listener = inherited_socket(MONITOR)
        if listener is None and (port := os.environ.get("MILLPOND_MONITOR_PORT")):
            listener = listen(os.environ.get("MILLPOND_HOST", "127.0.0.1"), int(port))
        app = web.Application()
        app.add_routes(
            [web.get("/live", self._live), web.get("/ready", self._ready), web.get("/metrics", self._metrics)]
        )
        return partial(serve_on, app, listener) if listener else None

    async def _live(self, _request: web.Request) -> web.Response:
        return web.json_response({"status": "live"})

    async def _ready(self, _request: web.Request) -> web.Response:
        found = faults(self.node) if self.started else {"process": "starting"}
        return web.json_response({"faults": found}, status=503 if found else 200)

    async def _metrics(self, _request: web.Request) -> web.Response:
        if self.node and "api" in self._names:
            try:
                await measure_engine(self.node.broker)
            except MillpondError:
                # Old counts would hide that no store answers.
                metrics.RECORDS.clear()
        return metrics_response(generate_latest())
