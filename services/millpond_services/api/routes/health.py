"""`GET /health`: 200 when a store answers, and the plugins that start with the engine have been up."""

from aiohttp import web

from millpond.errors import TryAgain
from millpond_services.api.gateway import Gateway, json_response


def add_routes(app: web.Application, gateway: Gateway) -> None:
    node = gateway.node
    starting = set(node.config.local_plugins)

    async def health(_request: web.Request) -> web.Response:
        for name in list(starting):
            if not await node.plugins[name].healthy():
                raise TryAgain(f"the plugin {name} is starting")
            starting.discard(name)
        await node.broker.request(f"$SRV.PING.{node.broker.settings.prefix}", b"", 2)
        return json_response(b'{"status":"ready"}')

    app.router.add_get("/health", health)
