"""A disk that fills up: a small tmpfs in a mount namespace of the test's own."""

import asyncio
import contextlib
import itertools
import json
import subprocess
from pathlib import Path

import nats.errors
import pytest

from millpond.errors import TryAgain
from tests.support.clusters import Cluster
from tests.support.engines import STORING, Engine, eventually, profile

pytestmark = pytest.mark.cluster


@pytest.fixture
def disk(tmp_path):
    (mount := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=48m small "$0" && echo mounted && exec cat'
    try:
        holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, mount],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
    except FileNotFoundError:
        pytest.skip("a small disk needs `unshare`")
    with holder:
        if not holder.stdout.readline():
            pytest.skip("this machine does not let a user mount a tmpfs in a namespace")
        yield Path(f"/proc/{holder.pid}/root{mount}")


def fill(disk):
    with contextlib.suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def text(number):
    return f"Entry{number} of the ledger. " + " ".join(f"w{number}x{each}" for each in range(2000))


async def held(client):
    async def finished():
        status = await client.until_idle()
        return not (status.waiting or status.failed)

    await eventually(finished)
    pages = client.pages("e_timeline", page_size=1000)
    return sorted([entry["key"] async for page in pages for entry in page["srs"]], key=int)


async def test_writes_that_fill_the_disk_are_refused_until_there_is_room(tmp_path, disk):
    engine = Engine(tmp_path, profiles=profile("archive"))
    engine.data = disk / "data"
    (disk / "filler").write_bytes(bytes(28 * 2**20))
    with engine:
        async with engine.client(retries=0) as client:
            stored = []
            with pytest.raises(TryAgain, match="disk is full, so nothing was written") as refused:
                for number in range(10_000):
                    await client.ingest(text(number), key=str(number))
                    stored.append(str(number))
            assert refused.value.code == "overloaded"
            assert (await client.find("entry3")).srs[0].key == "3"
            (disk / "filler").unlink()
            await client.ingest(text(-1), key="-1")
            assert await held(client) == ["-1", *stored]
        assert not engine.log_events("process_died")


async def test_a_disk_that_something_else_fills_to_the_last_byte(tmp_path, disk):
    engine = Engine(tmp_path, profiles=profile("archive"))
    engine.data = disk / "data"
    acknowledged = set()

    async def publish(connection, number):
        body = json.dumps({"content": text(number), "key": str(number)}).encode()
        with contextlib.suppress(nats.errors.Error):
            if "error" not in json.loads((await connection.request("millpond.ingest", body, 5)).data):
                acknowledged.add(str(number))
        return str(number) in acknowledged

    with engine:
        async with engine.client(retries=0) as client, engine.nats() as connection:
            await client.ingest(text(0), key="0")
            await client.until_idle()
            fill(disk)
            with pytest.raises(TryAgain, match="disk is full"):
                await client.ingest("Refused.", key="-2")
            assert (await client.find("entry0")).srs[0].key == "0"
            (disk / "filler").unlink()
            # Some are then at every step between the broker and the archive.
            for number in range(1, 100):
                await publish(connection, number)
            for number in itertools.count(100):
                fill(disk)
                if not await publish(connection, number):
                    break
            await asyncio.sleep(3)
            (disk / "filler").unlink()
        async with engine.client(retries=60, timeout=5) as client:
            await client.ingest(text(-1), key="-1")
            expected = await held(client)
            # The publish that got no answer may have been kept.
            assert set(expected) - {str(number)} == {"-1", "0", *acknowledged}
        assert {each["name"] for each in engine.log_events("process_died")} <= {"broker"}
    with engine:
        async with engine.client() as client:
            await client.ingest("After a restart.", key="1000")
            assert await held(client) == [*expected, "1000"]
            await eventually(lambda: _feed_is_whole(engine, len(expected) + 1))


async def _feed_is_whole(engine, changes):
    async with engine.nats() as connection:
        state = (await connection.jetstream().stream_info("MILLPOND_EVENTS")).state
    return state.messages == state.last_seq == changes


async def test_a_store_with_a_full_disk_leaves_the_calls_to_another(tmp_path, disk):
    async with Cluster(tmp_path / "cluster", brokers=1, profiles=profile()) as cluster:
        roomy = cluster.add("roomy", "store")
        cramped = cluster.add("cramped", "store")
        cramped.folder.symlink_to(disk)
        cluster.add("components", *STORING)
        await cluster.start()
        fill(disk)
        async with cluster.client(retries=60) as client:
            await client.ingest_batch([{"content": text(number), "key": str(number)} for number in range(20)])
        await eventually(lambda: "store_standing_aside" in cramped.log)
        assert await cluster.status_of(cramped.ready_url) == 503
        async with cluster.client(retries=0) as client:
            for number in range(20, 40):
                await client.ingest(text(number), key=str(number))
            (disk / "filler").unlink()
            await cluster.ready()
            assert await roomy.stop() == 0
            assert await held(client) == [str(number) for number in range(40)]
