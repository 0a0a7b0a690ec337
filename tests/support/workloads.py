"""Steady writes and reads through every door of a cluster, recorded as a history."""

import asyncio
import contextlib
import itertools
import json
import random
import time
from base64 import b64decode

import nats.errors

from millpond.errors import TryAgain
from tests.support.clusters import PATIENCE
from tests.support.engines import eventually
from tests.support.entities import SENSORS, event
from tests.support.histories import History, Read, Write

ENTITIES = [f"o.p.d.s.t.{number}" for number in range(40)]
_TRY_SECONDS = 2
_REST_SECONDS = 0.35


class Workload:
    """Runs inside `async with`. Leaving it lets each client finish the call that it is in."""

    def __init__(self, cluster, http_urls, seed):
        self.history = History()
        self._cluster, self._http_urls = cluster, http_urls
        self._chance = random.Random(seed)
        self._numbers = itertools.count()
        self._answered = []
        self._ending = False
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self):
        self._nc = await self._stack.enter_async_context(self._cluster.nats())
        jobs = [(self._publish,), (self._publish_fact,), (self._look_at_bucket,)]
        for number, url in enumerate([None, None, *self._http_urls]):
            client = self._cluster.client(url, timeout=_TRY_SECONDS, retries=0)
            self._stack.push_async_callback(client.close)
            jobs += [(self._write, client, None), (self._write, client, f"key-{number}"), (self._read, client)]
        self._stack.push_async_callback((client := self._cluster.client(timeout=20)).close)
        jobs.append((self._write_unrepeated, client))
        group = await self._stack.enter_async_context(asyncio.TaskGroup())
        for job in jobs:
            group.create_task(self._repeat(*job))
        return self

    async def __aexit__(self, *error):
        self._ending = True
        await self._stack.__aexit__(*error)

    async def _repeat(self, job, *arguments):
        while not self._ending:
            await job(*arguments)
            await asyncio.sleep(self._chance.uniform(0, 2 * _REST_SECONDS))

    async def progress(self, since):
        """Waits for answers to a write and a read that were sent after `since`. Returns the seconds to that write's."""
        answered = await eventually(lambda: [at for sent, at in self._answered if sent > since], PATIENCE)
        await eventually(lambda: any(read.started > since for read in self.history.reads[-20:]), PATIENCE)
        return answered[0] - since

    def _begin(self, key=None):
        write = Write(f"Entry {next(self._numbers)} of the ledger.", time.monotonic(), key)
        self.history.writes.append(write)
        return write

    async def _send(self, client, write, **fields):
        sent = time.monotonic()
        with contextlib.suppress(TryAgain):
            result = await client.call("e_ingest", content=write.content, key=write.key, **fields)
            write.acknowledged, write.sr_id, write.version = time.monotonic(), result["sr_id"], result["version"]
            self._answered.append((sent, write.acknowledged))
        return write.acknowledged

    async def _write(self, client, key):
        write = self._begin(key)
        await eventually(lambda: self._send(client, write, request_id=write.content), 2 * PATIENCE)
        await self._read(client, write)

    async def _write_unrepeated(self, client):
        """With no `request_id`, so that only the engine's own care keeps it single."""
        await self._send(client, self._begin())

    async def _read(self, client, write=None):
        if write := write or next((each for each in reversed(self.history.writes) if each.sr_id), None):
            started = time.monotonic()
            with contextlib.suppress(TryAgain):
                entry = ((await client.call("e_read", sr_ids=[write.sr_id]))["srs"] or [{}])[0]
                self.history.reads.append(Read(write.sr_id, started, entry.get("version"), entry.get("content")))

    async def _request(self, subject, data):
        with contextlib.suppress(nats.errors.Error):
            answer = json.loads((await self._nc.request(subject, data, _TRY_SECONDS)).data)
            return "error" not in answer and answer
        return None

    async def _publish(self):
        write = self._begin()
        body = json.dumps({"content": write.content, "request_id": write.content}).encode()
        await eventually(lambda: self._request("millpond.ingest", body), 2 * PATIENCE)
        write.acknowledged = time.monotonic()

    async def _publish_fact(self):
        entity, predicate = self._chance.choice(ENTITIES), f"p{next(self._numbers)}"
        if await self._request(SENSORS, event(entity, **{predicate: 1})):
            self.history.facts.append((entity, predicate))

    async def _look_at_bucket(self):
        for entity, _ in self.history.facts[-3:]:
            query = json.dumps({"last_by_subj": f"$KV.ENTITY_STATES.{entity}"}).encode()
            if found := await self._request("$JS.API.STREAM.MSG.GET.KV_ENTITY_STATES", query):
                state = json.loads(b64decode(found["message"]["data"]))
                self.history.sightings.append((entity, found["message"]["seq"], state["version"]))
