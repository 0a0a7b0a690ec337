"""The processes of one `millpond serve`, as its API sees them."""

import asyncio
import contextlib
import os
import time

import aiohttp
import msgspec
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from millpond.errors import TryAgain
from millpond_services.launcher.runnable import MONITORS_VARIABLE

_PATIENCE_SECONDS = 15


class Siblings:
    """There are none for an `api` service that runs alone."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self._http = http
        self.urls = msgspec.json.decode(os.environ.get(MONITORS_VARIABLE, "{}"), type=dict[str, str])
        self._starting: dict[str, float | None] = dict.fromkeys(self.urls)

    async def _get(self, process: str, route: str, seconds: float) -> tuple[int, str] | None:
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            async with asyncio.timeout(seconds), self._http.get(f"{self.urls[process]}/{route}") as response:
                return response.status, await response.text()
        return None

    async def require_started(self) -> None:
        """Raises `TryAgain` until each has been ready once, or has run for a while with a fault that `status` shows."""
        for process in list(self._starting):
            answer = await self._get(process, "ready", 2)
            running = answer is not None and '"starting"' not in answer[1]
            if running and process in self._starting:
                since = self._starting[process] = self._starting[process] or time.monotonic()
                if (answer and answer[0] == 200) or time.monotonic() - since > _PATIENCE_SECONDS:
                    del self._starting[process]
            if process in self._starting:
                raise TryAgain(f"the {process} process is starting")

    async def metrics(self) -> bytes:
        """Those of all of them, told apart by the label `process`."""
        families: dict[str, Metric] = {}
        answers = await asyncio.gather(*(self._get(process, "metrics", 8) for process in self.urls))
        for process, answer in zip(self.urls, answers, strict=True):
            for family in text_string_to_metric_families(answer[1] if answer else ""):
                samples, family.samples = family.samples, []
                labelled = [sample._replace(labels=sample.labels | {"process": process}) for sample in samples]
                families.setdefault(family.name, family).samples.extend(labelled)
        return generate_latest(_Collected(list(families.values())))


class _Collected(CollectorRegistry):
    def __init__(self, families: list[Metric]) -> None:
        super().__init__()
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families
