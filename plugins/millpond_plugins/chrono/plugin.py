"""Returns the dates, times and ranges that the text mentions."""

from aiohttp import web

from millpond.config.plugins import Plugin
from millpond.wire.plugins import Extract, Extracted, Urgency
from millpond_plugins.chrono.reader import DateReader
from millpond_plugins.host import plugin_application


def application(_plugin: Plugin) -> web.Application:
    reader = DateReader()

    async def extract(items: list[Extract], _urgency: Urgency) -> list[Extracted]:
        return await reader.read(items)

    async def close(_app: web.Application) -> None:
        reader.close()

    app = plugin_application(Extract, extract)
    app.on_cleanup.append(close)
    return app
