"""`wait: searchable`."""

import asyncio
import contextlib

from millpond_services.api.engine import Engine
from millpond_services.store.database import Txn
from millpond_services.store.steps import Step
from millpond_services.store.tables import records
from millpond_services.store.tables.progress import PROGRESS

WAIT_SECONDS = 60
_CHECK_PLUGINS_SECONDS = 1


async def until_searchable(engine: Engine, sr_ids: list[str]) -> dict[str, list[str]]:
    """Waits for the records' tags and vectors, but not for a plugin that is down. Returns the plugins each lacks."""
    profile = engine.node.config.profile
    waiting = list(sr_ids)

    def steps(txn: Txn, sr_id: str) -> dict[str, Step]:
        place = records.locate(txn, sr_id)
        every = PROGRESS.require(txn, place).steps if place else {}
        return {plugin: step for name, step in every.items() if (plugin := profile.plugin_of(name))}

    def awaited(txn: Txn) -> str | None:
        while waiting:
            for plugin, step in steps(txn, waiting[-1]).items():
                if step.state == "pending":
                    return plugin
            waiting.pop()
        return None

    await engine.freshness.catch_up()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(WAIT_SECONDS):
            while waiting:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_CHECK_PLUGINS_SECONDS):
                        await engine.store.until(lambda txn: awaited(txn) is None)
                with engine.read() as txn:
                    plugin = engine.node.plugins.get(awaited(txn) or "")
                # Only the encoder's work waits in its queue; the other steps end by themselves.
                if plugin and plugin.plugin.type == "embed" and not await plugin.healthy():
                    break
    with engine.read() as txn:
        return {each: [name for name, step in steps(txn, each).items() if step.state != "done"] for each in sr_ids}
