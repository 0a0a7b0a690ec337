"""The components by name, each as a service."""

import asyncio
import contextlib
from functools import partial

from millpond_services.archive.writer import ArchiveWriter
from millpond_services.node import Node
from millpond_services.pipeline.agent_properties import agent_properties
from millpond_services.pipeline.archive import archive
from millpond_services.pipeline.embed import embed
from millpond_services.pipeline.extract import extract
from millpond_services.pipeline.persist import persist
from millpond_services.pipeline.stage import Handler, run_component
from millpond_services.pipeline.validate import validate

HANDLERS: dict[str, Handler] = {
    "validate": validate,
    "persist": persist,
    "agent_properties": agent_properties,
    "embed": embed,
}
_PLUGIN_START_SECONDS = 30


async def serve(name: str, node: Node) -> None:
    component, _, part = name.partition(":")
    async with asyncio.TaskGroup() as group:
        if component == "archive":
            writer = ArchiveWriter(node)
            group.create_task(writer.follow())
            handler: Handler = partial(archive, writer)
        else:
            handler = HANDLERS.get(component, extract)
        if (plugin := node.config.profile.plugin_of(component)) in node.config.local_plugins:
            # It is starting beside this process, and the backlog should not skip it for that.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_PLUGIN_START_SECONDS):
                    await node.plugins[plugin].until_healthy()
        await run_component(node, component, handler, part)
