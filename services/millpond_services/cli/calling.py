"""Runs a command's calls, and turns a refusal into a message and an exit code."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from millpond import discovery
from millpond.errors import MillpondError, Refusal, SetupError, TryAgain, invalid
from millpond_services.cli.output import plain, print_json

if TYPE_CHECKING:
    from millpond.client import Client


REFUSED, UNAVAILABLE = 1, 3


def with_client[T](work: Callable[[Client], Awaitable[T]], *, as_json: bool) -> T:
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
    except (MillpondError, SetupError) as raised:
        error = raised if isinstance(raised, MillpondError) else invalid(str(raised))
        if as_json:
            print_json(Refusal(error.problem))
        print(f"millpond: {plain(error.message)}", file=sys.stderr)
        raise SystemExit(UNAVAILABLE if isinstance(error, TryAgain) else REFUSED) from None
