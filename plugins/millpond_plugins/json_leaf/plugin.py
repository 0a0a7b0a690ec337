"""Returns each leaf value of JSON content, labelled with its nearest key."""

from aiohttp import web

from millpond.config.plugins import Plugin
from millpond.json_leaves import split_leaves
from millpond.wire.plugins import Extract, Extracted, Extraction, Urgency
from millpond_plugins.host import plugin_application


async def _extract(items: list[Extract], _urgency: Urgency) -> list[Extracted]:
    return [Extracted([Extraction(*leaf) for leaf in dict.fromkeys(split_leaves(item.text)[0])]) for item in items]


def application(_plugin: Plugin) -> web.Application:
    return plugin_application(Extract, _extract)
