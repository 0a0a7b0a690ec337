"""What the client commands share: the connection, exit codes and output."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
import typer

from millpond import discovery
from millpond.errors import MillpondError, Refusal, TryAgain

if TYPE_CHECKING:
    from millpond.client import Client

T = TypeVar("T")

Json = Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")]
Lane = Annotated[str | None, typer.Option(help="The lane.", show_default="default")]

REFUSED, UNAVAILABLE = 1, 3
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def with_client(work: Callable[["Client"], Awaitable[T]], *, as_json: bool) -> T:
    from millpond.client import Client

    async def connected() -> T:
        _import_nats_lightly()
        async with Client() as client:
            return await work(client)

    with reporting_refusals(as_json=as_json):
        return asyncio.run(connected())


def _import_nats_lightly() -> None:
    """nats-py imports aiohttp if it can, for WebSockets alone, which would be a third of a short command's time."""
    if "aiohttp" not in sys.modules and discovery.default_url().startswith("nats:"):
        sys.modules["aiohttp"] = None  # type: ignore[assignment]
        try:
            import_module("nats")
        finally:
            del sys.modules["aiohttp"]


@contextlib.contextmanager
def reporting_refusals(*, as_json: bool) -> Iterator[None]:
    """Ends the command with the refusal's message and exit code."""
    try:
        yield
    except MillpondError as error:
        if as_json:
            print_json(Refusal(error.problem))
        print(f"millpond: {plain(error.message)}", file=sys.stderr)
        raise typer.Exit(UNAVAILABLE if isinstance(error, TryAgain) else REFUSED) from None


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def plain(text: object) -> str:
    """Users' text, with nothing in it that a terminal would obey."""
    return str(text).translate(_CONTROLS)


def print_table(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading != headings[-1])
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)
