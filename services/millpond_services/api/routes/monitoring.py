"""`GET /health` and `GET /metrics`."""

from aiohttp import web
from prometheus_client import generate_latest

from millpond.errors import MillpondError, TryAgain
from millpond_services.api.gateway import Gateway, json_response
from millpond_services.monitor.gauges import measure_engine
from millpond_services.monitor.probes import metrics_response
from millpond_services.monitor.siblings import Siblings


def add_routes(app: web.Application, gateway: Gateway) -> None:
    node = gateway.node
    siblings = Siblings(node.http)

    async def health(_request: web.Request) -> web.Response:
        """200 when a store answers, and the processes that start with this one have been ready."""
        await siblings.require_started()
        try:
            await node.broker.request(f"$SRV.PING.{node.broker.settings.prefix}", b"", 2)
        except TryAgain:
            raise TryAgain("no store is ready") from None
        return json_response(b'{"status":"ready"}')

    async def metrics(request: web.Request) -> web.Response:
        if (await gateway.grant(request)).lanes is not None:
            raise MillpondError("forbidden", "/metrics needs a key that is not limited to lanes")
        if siblings.urls:
            return metrics_response(await siblings.metrics())
        await measure_engine(node.broker)
        return metrics_response(generate_latest())

    app.router.add_get("/health", health)
    app.router.add_get("/metrics", metrics)
