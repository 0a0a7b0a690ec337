"""What the engine needs of a cluster of brokers, and what it says to one that falls short."""

import asyncio
import contextlib
import subprocess
from base64 import b64decode

import pytest

from millpond.bus import fitness, streams
from millpond.errors import SetupError, TryAgain
from millpond_services.launcher.nats_server import find_nats_server
from tests.support.brokers import connected
from tests.support.clusters import PATIENCE, Cluster
from tests.support.engines import eventually

pytestmark = pytest.mark.cluster


async def test_a_cluster_that_is_too_small_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(fitness, "_PATIENCE_SECONDS", 5)
    async with Cluster(tmp_path, brokers=2) as cluster:
        await cluster.start()
        await cluster.jetstream("INFO")
        async with connected(cluster.nats_url, cluster.token, prefix="three", replicas=3) as wants_three:
            with pytest.raises(SetupError, match="needs a cluster of as many servers"):
                await fitness.check_broker(wants_three)
        async with connected(cluster.nats_url, cluster.token, replicas=2, intake_bytes=2**41) as wants_room:
            with pytest.raises(SetupError, match="max_file_store"):
                await fitness.check_broker(wants_room)


async def publishes_lost_to_a_deposed_leader(cluster):
    """The leader is cut off with messages that it cannot commit, and leads again after another has."""
    await cluster.start()
    async with connected(cluster.nats_url, cluster.token, replicas=3) as broker:
        intake = streams.intake(broker.settings)
        await eventually(lambda: succeeds(broker.append(intake, "ingest", b"first")), PATIENCE)
    await cluster.replicated()
    deposed, urls = await cluster.leader("MILLPOND_INTAKE"), cluster.nats_url.split(",")
    number = cluster.brokers.index(deposed)
    async with connected(urls[number], cluster.token) as near, connected(urls[number - 1], cluster.token) as far:
        cluster.isolate(deposed)
        assert not await succeeds(near.store("millpond.ingest", b"never committed", 0.5))
        acknowledged = [
            await eventually(lambda: succeeds(far.store("millpond.ingest", b"acknowledged", 0.5)), PATIENCE)
            for _ in range(5)
        ]
        cluster.rejoin()
        await eventually(lambda: follows(cluster, deposed), PATIENCE)
        while await cluster.leader("MILLPOND_INTAKE") is not deposed:
            await succeeds(far.api("STREAM.LEADER.STEPDOWN.MILLPOND_INTAKE"))
            await asyncio.sleep(1)
    held = {each["seq"]: b64decode(each["data"]) for each in await cluster.messages("MILLPOND_INTAKE")}
    return [seq for seq in acknowledged if held.get(seq) != b"acknowledged"]


async def follows(cluster, deposed):
    """Until it hears of its successor, it still answers as the leader, from the copy that it had."""
    group = (await cluster.jetstream("STREAM.INFO.MILLPOND_INTAKE"))["cluster"]
    is_led_by_another = cluster.members.get(group.get("leader")) not in (None, deposed)
    return is_led_by_another and all(each["current"] for each in group["replicas"])


async def succeeds(call):
    with contextlib.suppress(TryAgain):
        return await call
    return None


async def test_a_deposed_leader_keeps_nothing_that_was_not_committed(tmp_path):
    async with Cluster(tmp_path) as cluster:
        assert await publishes_lost_to_a_deposed_leader(cluster) == []


async def test_the_engine_does_not_replicate_on_a_release_that_would(tmp_path):
    if "v2.9." not in subprocess.check_output([find_nats_server(), "--version"], text=True):
        pytest.skip("the system's nats-server is not 2.9")
    async with Cluster(tmp_path, server=find_nats_server()) as cluster:
        await cluster.start()
        (store := cluster.add("store", "store")).start()
        assert await eventually(store.process.poll) == 78
        assert "upgrade every server to 2.10.27" in store.log
        await cluster.start(cluster.add("unreplicated", "store", settings={"broker": {"replicas": 1}}))
