"""`millpond console`."""

import asyncio
import time
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from millpond import discovery
from millpond_services.cli.session import Json, print_json, reporting_refusals

app = typer.Typer()

_BROWSER_SECONDS = 10


@app.command()
def console(
    url: Annotated[
        str, typer.Option(envvar="MILLPOND_URL", help="The engine's HTTP address.")
    ] = f"http://127.0.0.1:{discovery.HTTP_PORT}",
    show: Annotated[bool, typer.Option("--print", help="Print the link, key included, and open nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Open the web console in a browser, signed in."""
    if not url.startswith(("http://", "https://")):
        raise typer.BadParameter("give an address that starts with http:// or https://", param_hint="--url")
    key = discovery.client_token(url)
    link = page = f"{url.rstrip('/')}/console"
    if key:
        with reporting_refusals(as_json=as_json):
            _check(url, key)
        link += f"#key={quote(key, safe='')}"
    if as_json:
        print_json({"url": link})
    elif show or not _open(link, page):
        print(link)


def _check(url: str, key: str) -> None:
    from millpond.client import Client

    async def ask() -> None:
        async with Client(url, token=key) as client:
            await client.call("e_system", action="lanes", page_size=1)

    asyncio.run(ask())


def _open(link: str, page: str) -> bool:
    """By way of a private file that forwards the browser, since any user can read a browser's command line."""
    import html
    import tempfile
    import webbrowser

    with tempfile.TemporaryDirectory(prefix="millpond-") as folder:
        file = Path(folder) / "console.html"
        discovery.write_private(file, f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">')
        if not webbrowser.open(file.as_uri()):
            return False
        print(f"Opening {page}. If nothing appears, `millpond console --print` gives a link.", flush=True)
        time.sleep(_BROWSER_SECONDS)
    return True
