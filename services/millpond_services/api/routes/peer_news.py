"""`POST /api/v2/peer/news`: what a peer asks on its timer. Unlike an operation, it never costs an entry in the log."""

from aiohttp import web

from millpond import limits
from millpond.wire.common import check_lane, decode
from millpond.wire.peers import AskNews
from millpond_services.api.gateway import Gateway
from millpond_services.store.tables.news import HasNews


def add_routes(app: web.Application, gateway: Gateway) -> None:
    async def news(request: web.Request) -> web.Response:
        grant = await gateway.grant(request, fresh=False)
        async with gateway.uploads.body(request, limits.MIB) as body:
            asked = decode(body, AskNews)
        for lane in asked.lanes:
            grant.check(check_lane(lane))
        return web.json_response(await gateway.node.stores.ask(HasNews(asked), bool, fresh=False))

    app.router.add_post("/api/v2/peer/news", news)
