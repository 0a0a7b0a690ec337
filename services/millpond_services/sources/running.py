"""Runs a source: its cursor, its rhythm and its back-off."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from millpond.client import Client
from millpond.errors import MillpondError, TryAgain
from millpond.logs import log
from millpond.retry import pause
from millpond_services.sources import asking
from millpond_services.sources.base import Poll, Source
from millpond_services.sources.cursors import CursorFile, hidden
from millpond_services.sources.outbox import Outbox
from millpond_services.sources.summary import Summary

_LONGEST_PAUSE = 900


class Runner:
    def __init__(self, name: str, source: Source, client: Client, data: Path) -> None:
        self.name = name
        self._source = source
        self._client = client
        self._cursor = CursorFile(data / "sources" / f"{name}.json", hidden(source.type, source.lane, source.place))
        self._failures = 0
        self.started = False
        self.trouble: str | None = None
        """Why the source is failing, until a poll next gets as far as a checkpoint."""

    async def once(self) -> Summary | None:
        """None if the engine accepts none of the source's types. Raises `MillpondError` if the poll fails."""
        with _explained(), self._cursor.held():
            return await self._poll(once=True)

    async def for_ever(self) -> None:
        """Returns only if the engine accepts none of the source's types."""
        while True:
            started = time.monotonic()
            try:
                with _explained(), self._cursor.held():
                    return await self._keep_polling()
            except MillpondError as error:
                self._failures = 1 if time.monotonic() - started > _LONGEST_PAUSE else self._failures + 1
                self.trouble = error.message
                seconds = pause(self._failures + 4, _LONGEST_PAUSE)
                log.warning("source_failed", source=self.name, reason=error.message, retry_seconds=seconds)
            await asyncio.sleep(seconds)

    async def _keep_polling(self) -> None:
        woken = asyncio.Event()
        watcher = asyncio.create_task(self._watch(woken))
        try:
            await asyncio.sleep(0)  # The watch starts first, so that no change falls between it and the poll.
            while summary := await self._poll(once=False):
                self._failures = 0
                for failure in summary.failures:
                    log.warning("item_failed", source=self.name, item=ascii(failure.path), reason=failure.reason)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._source.interval):
                        await woken.wait()
                woken.clear()
        finally:
            watcher.cancel()
            await asyncio.wait([watcher])

    async def _watch(self, woken: asyncio.Event) -> None:
        try:
            with _explained():
                await self._source.watch(woken.set)
        except MillpondError as error:
            log.warning(
                "source_not_watched", source=self.name, reason=error.message, poll_seconds=self._source.interval
            )

    async def _poll(self, *, once: bool) -> Summary | None:
        source = self._source
        async with Outbox(self._client, source.lane) as outbox:
            registered = await asking.registered(self._client, source.lane, source.source_types)
            if source.source_types and not registered:
                remedy = "add it to `source_types` in the engine's sources.yaml"
                log.warning("source_type_not_registered", source=self.name, types=source.source_types, remedy=remedy)
                self.trouble = f"its source type is not registered; {remedy}"
                return None
            cursor = self._cursor.load()
            poll = Poll(self.name, self._client, outbox, cursor, once, registered, lambda: self._save(cursor))
            await source.poll(poll)
            await poll.checkpoint()
        return outbox.summary

    def _save(self, cursor: dict[str, Any]) -> None:
        self._cursor.save(cursor)
        self.started, self.trouble = True, None


async def run_all(runners: list[Runner]) -> None:
    await asyncio.gather(*(runner.for_ever() for runner in runners))


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """Turns any failure into one whose message is safe to log."""
    try:
        yield
    except MillpondError:
        raise
    except OSError as error:
        raise TryAgain(str(error) or type(error).__name__) from None
    except Exception as error:
        log.exception("source_crashed")
        raise TryAgain(f"the source crashed ({type(error).__name__}); the log has the place") from None
