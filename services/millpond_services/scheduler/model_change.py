"""Sees a change of the embedding model through: the old vectors answer until every record has new ones."""

import asyncio

from millpond.logs import log
from millpond.retry import persist
from millpond_services.node import Node
from millpond_services.scheduler.events import request_sweep
from millpond_services.store.tables.models import Coverage, CoverageFrom, HandOver, Serving


async def change_model(node: Node) -> None:
    """Returns once the configured model serves. All that it needs is in the store, so a restart resumes it."""
    if version := node.config.plan.get("embed"):
        await persist(lambda: _change_to(node, version), "model_change_waiting")


async def _change_to(node: Node, version: str) -> None:
    serving = await node.stores.ask(Serving(), str)
    if not serving:
        return
    if serving != version:
        log.info("model_change_started")
        await request_sweep(node.broker, "model")
        place: bytes | None = b""
        while place is not None:
            coverage = await node.stores.ask(CoverageFrom(version, place), Coverage)
            await asyncio.sleep(0.2 if coverage.stuck else 0)
            place = coverage.resume
    while await node.stores.commit_one(HandOver(version), bool):
        pass
    if serving != version:
        log.info("model_change_finished")
