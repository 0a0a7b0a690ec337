"""The client for code without an event loop: `Client`'s own methods, run on a thread that keeps the connection."""

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Concatenate, Self

from millpond.client.asynchronous import Client


def _blocking[**P, T](
    method: Callable[Concatenate[Client, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[BlockingClient, P], T]:
    @functools.wraps(method)
    def wait(self: BlockingClient, /, *arguments: P.args, **fields: P.kwargs) -> T:
        return self.run(lambda client: method(client, *arguments, **fields))

    return wait


def _taking[**P](_like: Callable[P, Client]) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    return lambda initializer: initializer


class BlockingClient:
    """Takes `Client`'s arguments. Threads may share one. It connects on first use; `with` or `close` ends it."""

    @_taking(Client)
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._client = Client(*arguments, **options)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="millpond-client", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._loop.is_closed():
            self.run(Client.close)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def run[T](self, work: Callable[[Client], Coroutine[Any, Any, T]]) -> T:
        """Runs a coroutine function on the client's thread, and waits for it."""
        if not self._thread.is_alive():
            raise RuntimeError("this client is closed, or was made before a fork; make a new one")
        future = asyncio.run_coroutine_threadsafe(work(self._client), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.

    def pages(self, operation: str, /, **fields: object) -> Iterator[dict[str, Any]]:
        """Every page of an action that lists, as plain JSON."""
        pages = self._client.pages(operation, **fields)

        async def turn(_client: Client) -> dict[str, Any] | None:
            return await anext(pages, None)

        return iter(lambda: self.run(turn), None)

    call = _blocking(Client.call)
    ingest = _blocking(Client.ingest)
    ingest_batch = _blocking(Client.ingest_batch)
    ingest_many = _blocking(Client.ingest_many)
    capture = _blocking(Client.capture)
    update = _blocking(Client.update)
    delete = _blocking(Client.delete)
    read = _blocking(Client.read)
    find = _blocking(Client.find)
    context = _blocking(Client.context)
    count = _blocking(Client.count)
    timeline = _blocking(Client.timeline)
    status = _blocking(Client.status)
    whoami = _blocking(Client.whoami)
    inspect = _blocking(Client.inspect)
    until_idle = _blocking(Client.until_idle)
