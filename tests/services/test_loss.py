"""No acknowledged write is lost or doubled, whatever dies."""

import asyncio
import contextlib
import shutil
import signal
from collections import Counter

import nats.js.errors
import pytest

from millpond.errors import TryAgain
from tests.support.engines import Engine, eventually, free_port, profile
from tests.support.memories import archived_events

WRITES = 1000


async def listed(client, **fields):
    pages = client.pages("e_timeline", page_size=1000, **fields)
    return [entry["sr_id"] async for page in pages for entry in page["srs"]]


async def write_through(engine, disturbances):
    """Returns the acknowledged ids. The disturbances run one after another, spread over the writes."""
    acknowledged = []
    numbers = iter(range(WRITES))
    allowed = 0

    async def write(client):
        for number in numbers:
            await eventually(lambda number=number: number < allowed, 150)
            written = await client.ingest(f"Entry {number} of the ledger.", properties=["book:ledger"])
            acknowledged.append(written.sr_id)

    async with engine.client(retries=60, timeout=3) as client, asyncio.TaskGroup() as group:
        for _ in range(20):
            group.create_task(write(client))
        for done, disturb in enumerate(disturbances, 1):
            allowed = done * WRITES // len(disturbances)
            await eventually(
                lambda allowed=allowed: len(acknowledged) > allowed - WRITES // len(disturbances) // 2, 150
            )
            await asyncio.to_thread(disturb)
    return acknowledged


async def assert_each_once(engine, acknowledged):
    async with engine.client() as client:

        async def finished():
            status = await client.until_idle()
            return not (status.waiting or status.failed) and status

        status = await eventually(finished)
        assert {each.done for each in status.components.values()} == {len(acknowledged)}
        assert sorted(await listed(client)) == sorted(acknowledged)
        assert sorted(await listed(client, match=["ledger", "book:ledger"])) == sorted(acknowledged)
    assert Counter(event["sr_id"] for event in archived_events(engine)) == Counter(set(acknowledged))


async def test_sigkill_of_every_process_at_once(tmp_path):
    with Engine(tmp_path) as engine:

        def kill_and_start():
            engine.kill_all()
            engine.start()

        await assert_each_once(engine, await write_through(engine, [kill_and_start]))


@pytest.mark.slow
async def test_sigkill_of_each_process_in_turn(tmp_path):
    with Engine(tmp_path) as engine:
        kills = [lambda name=name: engine.children()[name].send_signal(signal.SIGKILL) for name in engine.children()]
        await assert_each_once(engine, await write_through(engine, kills))
        assert len(engine.log_events("process_died")) == len(kills) >= 5


@pytest.mark.slow
async def test_a_second_store_and_copies_of_each_component(tmp_path):
    with Engine(tmp_path, profiles=profile("archive")) as engine:
        engine.run_service("store", data=tmp_path / "second")
        copies = engine.run_service("validate", "persist", "agent_properties", "archive")
        await eventually(lambda: len(engine.log_events("store_ready")) == 2)
        async with engine.client() as client:
            for number in range(50):
                written = await client.ingest(
                    f"Ledger note {number}.", key="note", properties=["book:ledger"], lane="x"
                )
                assert (await client.read(written.sr_id)).srs[0].version == number
        acknowledged = await write_through(engine, [copies.kill])
        async with engine.client() as client:
            await client.until_idle()
            for _ in range(6):
                assert sorted(await listed(client)) == sorted(acknowledged)


async def test_records_wait_for_a_stopped_encoder(tmp_path):
    url = f"http://127.0.0.1:{free_port()}/invoke"
    with Engine(tmp_path, plugins={"plugins": {"embed": {"url": url}}}, profiles=profile("embed", "archive")) as engine:
        async with engine.client() as client:
            records = [{"content": f"Invoice {n} is overdue."} for n in range(99)] + [{"content": "The puppy barked."}]
            results = await client.ingest_batch(records, wait="searchable")
            assert {tuple(each.degraded) for each in results} == {("embed",)}
            status = await client.status()
            assert (status.pending, status.components["embed"].pending, status.plugins["embed"].state) == (
                100,
                100,
                "down",
            )
            page = await client.find("puppy")
            assert ([entry.sr_id for entry in page.srs], page.degraded) == ([results[-1].sr_id], ["embed"])

            engine.run_service("encoder")
            assert (await client.until_idle()).components["embed"].done == 100
            assert (await client.find("a noisy dog")).srs[0].sr_id == results[-1].sr_id


async def add(engine, *contents):
    async with engine.client() as client:
        results = [await client.ingest(each, key=each.split()[0]) for each in contents]
        await client.until_idle()
    return [each.status for each in results]


async def contents(engine):
    async with engine.client() as client:
        return sorted((entry.excerpt, entry.version) for entry in (await client.timeline()).srs)


@pytest.mark.slow
@pytest.mark.parametrize("fate", ["lost", "rolled back"])
async def test_a_store_outlives_its_brokers_folder(tmp_path, fate):
    engine = Engine(tmp_path, profiles=profile("archive"))
    with engine:
        await add(engine, "a first")
    shutil.copytree(engine.data / "nats", tmp_path / "earlier")
    with engine:
        await add(engine, "b first", "c first", "d first", "a second")
    shutil.rmtree(engine.data / "nats")
    if fate == "rolled back":
        shutil.copytree(tmp_path / "earlier", engine.data / "nats")
    with engine:
        assert await add(engine, "a third", "e first", "d second") == ["updated", "created", "updated"]
    with engine:
        assert await contents(engine) == [
            ("a third", 2),
            ("b first", 0),
            ("c first", 0),
            ("d second", 1),
            ("e first", 0),
        ]
    assert len(engine.log_events("log_lost_entries")) == 1


async def test_a_log_outlives_its_stores_folder(tmp_path):
    engine = Engine(tmp_path, profiles=profile("archive"))
    with engine:
        await add(engine, "a first", "b first", "a second")
    shutil.rmtree(engine.data / "store")
    with engine:
        assert await contents(engine) == [("a second", 1), ("b first", 0)]
        assert await add(engine, "b second") == ["updated"]


async def test_a_full_intake_answers_overloaded_and_drops_nothing(tmp_path):
    with Engine(tmp_path, profiles=profile(), settings={"broker": {"intake_bytes": 20_000}}) as engine:
        async with engine.nats() as connection, engine.client(retries=0) as client:
            with pytest.raises(TryAgain, match="intake is full") as refused:
                await client.ingest("x" * 30_000)
            assert refused.value.code == "overloaded"
            accepted, back = 0, engine.children()["back"]
            back.suspend()
            try:
                with contextlib.suppress(nats.js.errors.APIError):
                    while accepted < 100:
                        await connection.jetstream().publish("millpond.ingest", b'{"content": "%s"}' % (b"y" * 1000))
                        accepted += 1
            finally:
                back.resume()
            assert 0 < accepted < 100
            assert (await client.until_idle()).records == accepted


@pytest.mark.slow
async def test_an_idle_engine_writes_nothing(tmp_path):
    def written():
        return {path: path.stat().st_mtime_ns for path in engine.data.rglob("*") if path.name != "lock.mdb"}

    async def stays_quiet():
        before = written()
        await asyncio.sleep(3)
        return written() == before

    with Engine(tmp_path, profiles=profile("archive")) as engine:
        await add(engine, "a first")
        await eventually(stays_quiet, 15)
