"""`millpond mcp`."""

import asyncio
from typing import Annotated

import typer

from millpond_services.cli.session import reporting_refusals

app = typer.Typer()


@app.command()
def mcp(
    lane: Annotated[list[str] | None, typer.Option(help="Keep to this lane; repeatable.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer no action that writes.")] = False,
    allow_delete: Annotated[bool, typer.Option("--allow-delete", help="Offer the actions that delete.")] = False,
    allow_admin: Annotated[
        bool, typer.Option("--allow-admin", help="Offer administration; with --allow-delete, erasure too.")
    ] = False,
) -> None:
    """Serve MCP on standard input and output, in front of a running engine."""
    from millpond.client import Client
    from millpond.logs import configure_logs
    from millpond_services.api.mcp.offer import Offer
    from millpond_services.api.mcp.server import serve_stdio
    from millpond_services.api.mcp.tools import Tools

    if lane and not all(lane):
        raise typer.BadParameter("a lane's name cannot be empty", param_hint="--lane")
    configure_logs("mcp")
    offer = Offer(tuple(lane or ()), read_only, allow_delete, allow_admin)

    async def serve() -> None:
        # It connects with the first call, so the host may start before the engine.
        client = Client(lanes=offer.limit.lanes, access=offer.limit.access)
        try:
            await serve_stdio(Tools(offer, lambda operation, fields: client.call(operation, **fields)))
        finally:
            await client.close()

    with reporting_refusals(as_json=False):
        asyncio.run(serve())
