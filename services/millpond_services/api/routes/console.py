"""The web console's files. They hold no data and need no key: the page calls the public API with the person's own."""

from functools import partial
from pathlib import Path

from aiohttp import web

from millpond_services.api.gateway import Gateway

_FOLDER = Path(__file__).parents[2] / "console"
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


async def _send(file: Path, _request: web.Request) -> web.FileResponse:
    return web.FileResponse(file, headers=_HEADERS | {"Content-Type": f"{_TYPES[file.suffix]}; charset=utf-8"})


async def _drop_slash(_request: web.Request) -> web.Response:
    """The page's addresses are relative, so that it works under a proxy's prefix."""
    return web.Response(status=308, headers={"Location": "../console"})


def add_routes(app: web.Application, _gateway: Gateway) -> None:
    for path in ("/", "/console"):
        app.router.add_get(path, partial(_send, _FOLDER / "index.html"))
    app.router.add_get("/console/", _drop_slash)
    # A route for each file: no part of a request ever becomes a path.
    for file in _FOLDER.rglob("*"):
        if file.suffix in _TYPES and file.suffix != ".html":
            app.router.add_get(f"/console/{file.relative_to(_FOLDER)}", partial(_send, file))
