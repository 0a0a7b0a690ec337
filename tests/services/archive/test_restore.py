import asyncio
import json
import shutil

import lmdb
import pytest

from tests.support.engines import Engine, eventually
from tests.support.memories import (
    answers,
    archived,
    events,
    lines_of,
    live_a_little,
    lose_all_but_the_archive,
    segments,
    settled,
    small_engine,
    system,
)


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    """A stopped engine with an archive of several segments, and what it answered."""

    async def live():
        async with engine.client() as client:
            await live_a_little(client)
            for number in range(3):
                await archived(engine, client)
                await client.ingest(f"A later note, number {number}", lane="home", key=f"later-{number}")
            await archived(engine, client)
            return await answers(client)

    with small_engine(tmp_path_factory.mktemp("lived")) as engine:
        return engine, asyncio.run(live())


@pytest.fixture
def heir(lived, tmp_path):
    """An engine that has never run, beside a copy of that archive."""
    engine = small_engine(tmp_path)
    shutil.copytree(lived[0].data / "archive", engine.data / "archive")
    yield engine
    engine.stop()


def records_in(store):
    with lmdb.open(str(store), readonly=True, max_dbs=1, map_size=1 << 40) as env, env.begin() as txn:
        return txn.stat(env.open_db(b"records", txn, create=False))["entries"]


def test_a_segment_is_json_lines_under_a_header(lived):
    header, first, *_ = lines_of(segments(lived[0])[0])
    assert (header["format"], header["first"], header["follows"]) == (1, 1, "")
    assert first["event"] == lived[1]["events"][0]
    assert first["body"]["content"] == "The boiler is due in May"


async def test_an_empty_engine_is_ready_only_with_everything_back_and_then_goes_on(lived, heir):
    heir.start()
    async with heir.client() as client:
        assert await answers(client) == lived[1]
        assert (await client.ingest("The boiler is done", lane="home", key="boiler")).version == 3
        await archived(heir, client)
        # A delete passes through no component, and the engine stops before the archive next looks for changes.
        await system(client, "delete", lane="home", keys=["later-0"])
        after = await answers(client)
    heir.stop()
    lose_all_but_the_archive(heir)
    async with heir.start().client() as client:
        assert await answers(client) == after


@pytest.mark.slow
async def test_a_damaged_segment_is_named_and_can_be_given_up(heir):
    victim = segments(heir)[-2]
    data = bytearray(victim.read_bytes())
    data[len(data) // 2] ^= 1
    victim.write_bytes(data)
    assert victim.name in heir.refusal_to_start()
    checked = heir.cli("archive", "verify", "--data", heir.data, "--json")
    assert checked.returncode == 1
    assert [victim.name in fault["reason"] for fault in json.loads(checked.stdout)["faults"]] == [True]
    assert heir.cli("archive", "abandon", "--data", heir.data, "--yes").returncode == 0
    async with heir.start().client() as client:
        read = await client.call("e_read", lane="home", keys=["later-0", "later-1", "later-2"])
        assert [each["key"] for each in read["srs"]] == ["later-0", "later-2"]
        assert [event["event_type"] for event in await events(client)][-2] == "sr_lost"


@pytest.mark.slow
async def test_a_missing_segment_is_named_and_the_restore_goes_on_once_it_is_back(lived, heir):
    victim = segments(heir)[-2]
    kept = victim.rename(heir.folder / victim.name)
    assert victim.name in heir.refusal_to_start()
    kept.rename(victim)
    async with heir.start().client() as client:
        assert await answers(client) == lived[1]


@pytest.mark.slow
async def test_the_archive_of_another_history_is_refused_and_left_alone(lived, tmp_path):
    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            await client.ingest("Another life")
    before = {path.name: path.read_bytes() for path in segments(lived[0])}
    engine.configure(settings={"archive": str(lived[0].data / "archive")})
    assert "belongs to another history" in engine.refusal_to_start()
    assert {path.name: path.read_bytes() for path in segments(lived[0])} == before


@pytest.mark.slow
async def test_a_running_engine_mends_its_archive_from_the_store(lived, heir):
    async with heir.start().client() as client:
        await settled(client)
        damaged, missing = segments(heir)[0], segments(heir)[-2]
        damaged.write_bytes(damaged.read_bytes()[:-5])
        missing.unlink()
        mended = " ".join((await system(client, "mend_archive"))["mended"])
    assert damaged.name in mended
    assert missing.name in mended
    heir.stop()
    lose_all_but_the_archive(heir)
    async with heir.start().client() as client:
        assert await answers(client) == lived[1]


@pytest.mark.slow
async def test_a_killed_restore_resumes_and_a_write_published_meanwhile_comes_after_it(tmp_path):
    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            for batch in range(20):
                await client.ingest_batch([{"content": f"note {batch} {n} " + "word " * 60} for n in range(1000)])
            await archived(engine, client)
            before = await events(client)
        engine.stop()
        lose_all_but_the_archive(engine)
        engine.launch()
        await eventually(lambda: engine.log_events("restore_started"))
        async with engine.nats() as connection:
            await connection.publish("millpond.ingest", b'{"content": "published during the restore"}')
            await eventually(lambda: records_in(engine.data / "store"))
        assert not engine.is_ready()
        engine.kill_all()
        async with engine.start().client() as client:
            assert 0 < engine.log_events("restore_started")[-1]["held"] < 20_000
            assert (await settled(client))["records"] == 20_001
            assert (await events(client))[:20_000] == before


@pytest.mark.slow
async def test_tags_vectors_captures_and_entities_come_back_without_the_hourly_sweep(tmp_path):
    async def seen(client):
        await settled(client)
        return [
            await system(client, "inspect", sr_id=dog.sr_id),
            [each["sr_id"] for each in (await client.call("e_gather", action="find", query="a puppy"))["srs"]],
            await client.call("e_entity", action="read", ids=["a.b.c.d.e.f"]),
            (await client.call("e_capture", **note))["status"],
        ]

    note = {"source_type": "note", "uri": "note://1", "payload": "# Taxes\n\nThey are due."}
    with Engine(tmp_path, env={"CRON_ENABLED": "false"}) as engine:
        async with engine.client() as client:
            dog = await client.ingest("The dogs were walked on 5 October 2026")
            await client.call("e_entity", action="create", id="a.b.c.d.e.f", triples=[{"predicate": "p", "object": 1}])
            await client.call("e_capture", **note)
            before = await seen(client)
            await archived(engine, client)
        engine.stop()
        lose_all_but_the_archive(engine)
        async with engine.start().client() as client:
            assert await seen(client) == before
    assert "dog" in before[0]["tags"]
    assert before[0]["components"]["embed"] == "done"
