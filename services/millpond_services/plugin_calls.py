"""Calls a plugin under the rules of its entry in `plugins.yaml`."""

import asyncio
import contextlib
import os
import time
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import aiohttp
import msgspec
from msgspec import Struct

from millpond import metrics
from millpond.config.plugins import Plugin
from millpond.retry import pause
from millpond.wire.plugins import URGENCY_HEADER, Batch, BatchReply, Health, Urgency

QUESTION_SECONDS = 2
_HEALTH_SECONDS = 2
_BREAKER_SECONDS = 0.25
_STALL_SECONDS = 0.1
_PARALLEL_CALLS = 4


class PluginFault(Struct, frozen=True):
    """`refused`: a 4xx. `down`: its health check fails too. `failed`: any other error, from a plugin that is up."""

    kind: Literal["refused", "failed", "down"]
    reason: str
    status: int = 0


@cache
def _batch_of(kind: Any) -> type[BatchReply[Any]]:
    return BatchReply[kind]


class PluginClient:
    """Never raises for a plugin's sake. Reasons quote nothing from a reply, which might hold record text."""

    def __init__(self, name: str, plugin: Plugin, http: aiohttp.ClientSession) -> None:
        self.name = name
        self.plugin = plugin
        self._http = http
        self._batch_url = plugin.route("invoke_batch")
        self._health: Health | None = None
        self._probe: asyncio.Task[bool] | None = None
        self._down_since = float("-inf")
        self._seconds = metrics.PLUGIN_SECONDS.labels(name)
        self._down = PluginFault("down", f"{name} does not answer")
        self._headers = {"Content-Type": "application/json"}
        if key := os.environ.get(plugin.api_key_env or ""):
            self._headers["Authorization"] = f"Bearer {key}"

    async def healthy(self) -> bool:
        """Asks the plugin now. While the answer is no, the breaker is open and calls fail at once."""
        return await asyncio.shield(self._start_probe())

    async def seems_up(self) -> bool:
        """Like `healthy`, for a caller in a hurry: if the check takes long, the last one's answer stands."""
        await asyncio.wait([self._start_probe()], timeout=0.1)
        return self._health is not None

    async def until_healthy(self) -> None:
        failures = 0
        while not await self.healthy():
            await asyncio.sleep(pause(failures := failures + 1))

    def _start_probe(self) -> asyncio.Task[bool]:
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._check_health())
        return self._probe

    async def _check_health(self) -> bool:
        try:
            async with asyncio.timeout(_HEALTH_SECONDS), self._http.get(self.plugin.health) as response:
                body = await response.read()
                self._health = Health() if response.status < 500 else None
                if self._health and b'"batch"' in body:
                    self._health = msgspec.json.decode(body, type=Health)
        except aiohttp.ClientError, TimeoutError:
            self._health = None
        except msgspec.DecodeError:
            pass
        if self._health is None:
            self._down_since = time.monotonic()
        return self._health is not None

    async def _usable(self) -> bool:
        if self._health:
            return True
        return time.monotonic() - self._down_since > _BREAKER_SECONDS and await self.healthy()

    async def ask[T](self, item: object, kind: type[T]) -> T | None:
        """One try on behalf of a waiting reader; None if there is no quick, good answer."""
        if self._health is None:
            # A plugin that hangs may cost a reader a moment, not a whole health check.
            await asyncio.wait([self._start_probe()], timeout=0.25 if self._down_since > 0 else _HEALTH_SECONDS)
        if self._health is None:
            return None
        seconds, started = min(self.plugin.timeout, QUESTION_SECONDS), time.monotonic()
        answers = await self._invoke([item], kind, "question", seconds)
        if isinstance(answers, PluginFault) and time.monotonic() - started > seconds + _STALL_SECONDS:
            # The time ran out while this process was busy, as it is when it loads a large lane.
            answers = await self._invoke([item], kind, "question", seconds)
        if isinstance(answers, PluginFault):
            self._start_probe()
            return None
        return answers[0]

    async def ask_each[T](self, items: Sequence[object], kind: type[T]) -> list[T] | None:
        """Like `ask`, for several items: all of their answers or None."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(QUESTION_SECONDS):
                answers = await self.call(items, kind, "question")
            good = [answer for answer in answers if not isinstance(answer, PluginFault)]
            return good if len(good) == len(items) else None
        return None

    async def ask_route[T](self, route: str, body: object, kind: type[T]) -> T | None:
        """Like `ask`, for slower work on another of the plugin's routes."""
        if not await self._usable():
            return None
        answer = await self._post(self.plugin.route(route), body, kind, "question", min(self.plugin.timeout, 30))
        return None if isinstance(answer, PluginFault) else answer

    async def call[T](self, items: Sequence[object], kind: type[T], urgency: Urgency) -> list[T | PluginFault]:
        """An answer or a fault for each item. One item's fault never becomes another's."""
        if len(items) > 1 and await self._usable() and self._health and self._health.batch:
            answers = await self._invoke(items, kind, urgency, self.plugin.timeout)
            if not isinstance(answers, PluginFault):
                return list(answers)
        turns = asyncio.Semaphore(_PARALLEL_CALLS)

        async def in_turn(item: object) -> T | PluginFault:
            async with turns:
                return await self._call_one(item, kind, urgency)

        return [await in_turn(items[0])] if len(items) == 1 else await asyncio.gather(*map(in_turn, items))

    async def _call_one[T](self, item: object, kind: type[T], urgency: Urgency) -> T | PluginFault:
        if not await self._usable():
            metrics.PLUGIN_ERRORS.labels(self.name, "down").inc()
            return self._down
        failures = 0
        while isinstance(answers := await self._invoke([item], kind, urgency, self.plugin.timeout), PluginFault):
            if answers.kind == "refused":
                return answers
            if failures == self.plugin.retries:
                return answers if await self.healthy() and answers.kind != "down" else self._down
            await asyncio.sleep(pause(failures := failures + 1))
        return answers[0]

    async def _invoke[T](
        self, items: Sequence[object], kind: type[T], urgency: Urgency, timeout: float
    ) -> list[T] | PluginFault:
        if not (self._health and self._health.batch):
            answer = await self._post(self.plugin.url, items[0], kind, urgency, timeout)
            return answer if isinstance(answer, PluginFault) else [answer]
        replies = _batch_of(kind)  # type: ignore[arg-type]
        reply = await self._post(self._batch_url, Batch(list(items)), replies, urgency, timeout)
        if isinstance(reply, PluginFault):
            return reply
        if len(reply.results) != len(items):
            return PluginFault("failed", f"{self.name} answered {len(reply.results)} results for {len(items)} texts")
        return reply.results

    async def _post[T](
        self, url: str, body: object, kind: type[T], urgency: Urgency, timeout: float
    ) -> T | PluginFault:
        started = time.perf_counter()
        answer = await self._exchange(url, body, kind, urgency, timeout)
        self._seconds.observe(time.perf_counter() - started)
        if isinstance(answer, PluginFault):
            metrics.PLUGIN_ERRORS.labels(self.name, answer.kind).inc()
        return answer

    async def _exchange[T](
        self, url: str, body: object, kind: type[T], urgency: Urgency, timeout: float
    ) -> T | PluginFault:
        try:
            async with asyncio.timeout(timeout):
                try:
                    status, reply = await self._send(url, body, urgency)
                except aiohttp.ServerDisconnectedError, aiohttp.ClientOSError:
                    # A kept-alive connection may have died with the plugin's previous process.
                    status, reply = await self._send(url, body, urgency)
        except TimeoutError:
            return PluginFault("failed", f"{self.name} did not answer within {timeout:g} s")
        except aiohttp.ClientConnectorError:
            return self._down
        except aiohttp.ClientError as error:
            return PluginFault("failed", f"the connection to {self.name} broke ({type(error).__name__})")
        if status >= 300:
            return PluginFault(
                "refused" if 400 <= status < 500 else "failed", f"{self.name} answered HTTP {status}", status
            )
        try:
            return msgspec.json.decode(reply, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            return PluginFault("failed", f"{self.name}'s answer does not follow the plugin protocol: {error}")

    async def _send(self, url: str, body: object, urgency: Urgency) -> tuple[int, bytes]:
        headers = self._headers | {URGENCY_HEADER: urgency}
        data = aiohttp.BytesPayload(msgspec.json.encode(body))
        async with self._http.post(url, data=data, headers=headers, allow_redirects=False) as response:
            return response.status, await response.read()
