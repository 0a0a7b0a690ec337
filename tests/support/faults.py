"""A whole cluster, the faults that strike it, and what it holds afterwards."""

import asyncio
import contextlib
import json
import random
import shutil
import time
from base64 import b64decode
from collections import defaultdict
from hashlib import sha256

import msgspec

from millpond_services.archive.segments import Segments
from millpond_services.store import blocks
from millpond_services.store.store import Store
from tests.support.clusters import PATIENCE, Cluster
from tests.support.engines import STORING, eventually, free_port, profile
from tests.support.histories import Remains
from tests.support.memories import events
from tests.support.workloads import ENTITIES, Workload

STREAMS = ["MILLPOND_LOG", "MILLPOND_INTAKE", "MILLPOND_LOG", "MILLPOND_EVENTS"]


class Trial:
    """Three brokers, three stores, two copies of each component, and a plugin."""

    def __init__(self, folder, seed):
        self._seed, self._chance = seed, random.Random(seed)
        self.pauses = defaultdict(list)
        """By fault, the seconds until a write that was sent after it was answered."""
        self.cluster = cluster = Cluster(
            folder,
            profiles=profile("plugin_json_leaf", "archive"),
            plugins={"plugins": {"json_leaf": {"url": f"http://127.0.0.1:{free_port()}/invoke"}}},
            # Short enough to be trimmed many times, so that a wiped store needs a snapshot.
            settings={"broker": {"log_bytes": 400_000}},
        )
        self._http_ports = [free_port(), free_port()]
        for number in range(3):
            cluster.add(f"store-{number}", "store")
        for number, port in enumerate(self._http_ports):
            cluster.add(f"front-{number}", *STORING, "api", env={"MILLPOND_HTTP_PORT": str(port)})
            cluster.add(f"back-{number}", "plugin_json_leaf", "archive", "graph-ingest", "scheduler", "sweep")
        cluster.add("plugin", "json_leaf")

    async def run(self, plan):
        """`plan` has a count for each (fault, kind of member). Returns the history and the remains."""
        faults = [fault for fault, count in plan.items() for _ in range(count)]
        self._chance.shuffle(faults)
        async with self.cluster as cluster:
            await cluster.start()
            await cluster.replicated()
            urls = [f"http://127.0.0.1:{port}" for port in self._http_ports]
            async with Workload(cluster, urls, self._seed) as self._workload:
                await self._workload.progress(0)
                for fault, kind in faults:
                    await self._strike(fault, kind)
            return self._workload.history, await self._remains()

    async def _strike(self, fault, kind):
        cluster = self.cluster
        if kind == "leader":
            victims = [await cluster.leader(self._chance.choice(STREAMS))]
        else:
            victims = list(cluster.members.values()) if kind == "all" else [self._chance.choice(cluster.named(kind))]
        for victim in victims:
            struck = time.monotonic()
            print(f"{time.strftime('%X')} {fault.__name__} {kind}: {victim.name}", end="", flush=True)
            async with fault(cluster, victim):
                pause = await self._workload.progress(time.monotonic())
                # Long enough, now and then, for timeouts and redeliveries to come due before the victim is back.
                await asyncio.sleep(self._chance.choice([0.5, 0.5, 0.5, 1, 1, 1, 2, 9]) * (kind != "all"))
            await cluster.ready()
            if victim in cluster.brokers:
                await cluster.replicated()
            await self._workload.progress(time.monotonic())
            self.pauses[fault, kind].append(pause)
            print(f": writes paused {pause:.1f} s, over in {time.monotonic() - struck:.1f} s", flush=True)

    async def _remains(self):
        cluster = self.cluster
        async with cluster.client(timeout=5, retries=30) as client:
            status = None

            async def finished():
                nonlocal status
                status = await client.status()
                return not (status.pending or status.waiting or status.failed)

            try:
                await eventually(finished, PATIENCE)
            except AssertionError:
                raise AssertionError(f"the work never ended: {status}") from None
            changes = await events(client)
            versions = await _versions(client)
            states = await anext(client.pages("e_entity", action="read", ids=ENTITIES))
        entities = {state["id"]: state for state in states["entities"]}

        # These three follow the stores. Where one never arrives, the checker says how it differs.
        async def followed():
            feed = (await cluster.jetstream("STREAM.INFO.MILLPOND_EVENTS"))["state"]["last_seq"]
            return min(feed, len(_archived(cluster))) >= len(changes) and await self._bucket() == entities

        with contextlib.suppress(AssertionError):
            await eventually(followed, PATIENCE / 4)
        feed = [(message["seq"], _body(message)) for message in await cluster.messages("MILLPOND_EVENTS")]
        return Remains(
            versions, changes, feed, _archived(cluster), entities, await self._bucket(), await self._stores()
        )

    async def _bucket(self):
        return {(state := _body(each))["id"]: state for each in await self.cluster.messages("KV_ENTITY_STATES")}

    async def _stores(self):
        """Stops them at one place in the log: with nothing else running, each reaches its end as it starts."""
        cluster, stores = self.cluster, self.cluster.named("store")
        await asyncio.gather(*(each.stop() for each in [*cluster.named("front"), *cluster.named("back")]))
        for _ in range(5):
            await asyncio.sleep(1)
            await asyncio.gather(*(store.stop() for store in stores))
            digests = {store.name: _digests(store.folder / "store") for store in stores}
            if len({tables["positions"] for tables in digests.values()}) == 1:
                break
            await cluster.start(*stores)
        return digests


async def _versions(client):
    versions = []
    async for page in client.pages("e_timeline", page_size=1000):
        for entry in (await client.read(*(each["sr_id"] for each in page["srs"]))).srs:
            if not entry.version:
                versions.append((entry.sr_id, 0, entry.content))
                continue
            async for past in client.pages("e_audit", action="history", sr_id=entry.sr_id, page_size=1000):
                versions += [(entry.sr_id, each["version"], each["content"]) for each in past["events"]]
    return versions


def _body(message):
    return json.loads(b64decode(message["data"]))


def _archived(cluster):
    segments = Segments(cluster.folder / "archive")
    numbers, last = [], 0
    # The segments of two writers may overlap.
    for each in segments.listing().chain:
        numbers += [json.loads(line)["event"]["seq"] for line in segments.read(each).after(max(last, each.first - 1))]
        last = each.last
    return numbers


def _digests(folder):
    tables = defaultdict(sha256)
    with contextlib.closing(Store(folder)) as store, store.database.read() as txn:
        for rows in blocks.slices(txn):
            tables[rows.table].update(msgspec.msgpack.encode(rows.rows))
    return {name: digest.hexdigest() for name, digest in tables.items()}


@contextlib.asynccontextmanager
async def kill(_cluster, victim):
    victim.kill()
    yield
    victim.start()


@contextlib.asynccontextmanager
async def freeze(_cluster, victim):
    victim.freeze()
    yield
    victim.thaw()


@contextlib.asynccontextmanager
async def partition(cluster, victim):
    cluster.isolate(victim)
    yield
    cluster.rejoin()


@contextlib.asynccontextmanager
async def wipe(_cluster, victim):
    victim.kill()
    shutil.rmtree(victim.folder)
    yield
    victim.start()


@contextlib.asynccontextmanager
async def restart(cluster, victim):
    status = await victim.stop()
    assert status == 0 or victim in cluster.brokers, victim.log[-3000:]
    yield
    victim.start()
