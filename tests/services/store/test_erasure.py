import asyncio
import json
import secrets
import signal
from hashlib import sha256

import pytest

from millpond.bus.broker import Stream
from millpond.errors import MillpondError
from millpond_services.store.queue_clearing import flush_queue
from tests.support.brokers import connected
from tests.support.engines import Engine, eventually, profile
from tests.support.memories import (
    answers,
    archived,
    files_holding,
    live_a_little,
    lose,
    lose_all_but_the_archive,
    settled,
    small_engine,
    system,
)


def new_marker():
    """Digits, so that stemming leaves it as it is in the keyword index."""
    return f"zq{secrets.randbelow(10**18):018d}"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with small_engine(tmp_path_factory.mktemp("erasure")) as engine:
        yield engine


@pytest.fixture
async def client(running):
    async with running.client() as made:
        yield made


async def erasure_of(client):
    return (await system(client, "status"))["details"]["erasure"]


async def test_no_file_holds_an_erased_record_or_its_history(running, client, lane):
    marker, kept = new_marker(), new_marker()
    fields = {"lane": lane, "key": f"key {marker}", "thread": marker, "properties": [f"code:{marker}"]}
    first = await client.ingest(f"first {marker}", request_id="once", **fields)
    await client.call("e_update", sr_id=first.sr_id, content=f"second {marker}", note=marker)
    await client.ingest(f"its neighbour {kept}", lane=lane)
    await archived(running, client)
    traces = [marker, first.content_hash, sha256(f"second {marker}".encode()).hexdigest()]
    assert {path.split("/")[0] for path in files_holding(running.data, marker)} == {"archive", "nats", "store"}

    assert await system(client, "erase", sr_ids=[first.sr_id], wait=True) == {"count": 1}

    assert files_holding(running.folder, *traces) == []
    assert {"archive", "store", "snapshots"} <= {path.split("/")[0] for path in files_holding(running.data, kept)}
    assert (await erasure_of(client))["state"] == "done"
    assert (await client.call("e_read", sr_ids=[first.sr_id]))["not_found"] == [first.sr_id]
    assert await system(client, "undelete", sr_ids=[first.sr_id]) == {"count": 0}
    await client.ingest(f"first {marker}", request_id="once", **fields)
    assert (await client.call("e_gather", action="count", lane=lane))["total"] == 1


@pytest.mark.parametrize("fields", [{}, {"sr_ids": []}, {"lane": "a"}, {"all": True}])
async def test_an_empty_filter_is_refused(client, fields):
    with pytest.raises(MillpondError) as refusal:
        await system(client, "erase", **fields)
    assert refusal.value.code == "invalid"


async def test_a_lanes_parked_writes_go_with_it_and_the_others_stay(running, client, lane):
    marker, kept = new_marker(), new_marker()
    await client.ingest(marker, lane=lane)
    async with running.nats() as connection:
        for body in (
            json.dumps({"lane": lane, "content": marker, "unknown": 1}),
            json.dumps({"lane": lane, "content": marker})[:-1],
            json.dumps({"lane": lane, "content": marker, "supersedes": ["sr_" + "0" * 32]}),
            json.dumps({"unknown": 1, "records": [{"lane": lane, "content": marker}, {"content": kept}]}),
        ):
            await connection.jetstream().publish("millpond.ingest", body.encode())
    assert (await settled(client))["parked"] == 4
    erased = running.cli("erase", "--lane", lane, "--all", "--yes", "--json")
    assert json.loads(erased.stdout) == {"count": 1}
    assert files_holding(running.folder, marker) == []
    assert (await settled(client))["parked"] == 1
    assert files_holding(running.data / "nats", kept)


async def test_a_queue_that_is_never_empty_is_cleared_and_keeps_its_later_messages(running):
    marker, stream = new_marker(), Stream("BUSY", ("busy.*",), max_bytes=2**30)
    async with connected(running.nats_url, running.token) as broker:
        for text in (marker, "slow"):
            await broker.append(stream, "busy.work", text.encode())
        queue = await broker.nc.jetstream().pull_subscribe("millpond.busy.work", "worker")
        first, slow = await queue.fetch(2)
        await first.ack_sync()
        flushing = asyncio.create_task(flush_queue(broker, stream, "busy.filler"))

        async def has_moved_on():
            return (await broker.state(stream)).last_seq == 3

        await eventually(has_moved_on)
        await broker.append(stream, "busy.work", b"later")
        assert files_holding(running.data, marker)
        await slow.ack_sync()
        await flushing
        assert files_holding(running.data, marker) == []
        assert [message.data for message in await queue.fetch(1)] == [b"later"]


async def test_writes_beside_an_erasure_are_all_kept(running, client, lane):
    marker, written = new_marker(), []
    await client.ingest_batch([{"content": f"{marker} {n}"} for n in range(500)], lane=f"{lane}-doomed")

    async def write():
        while not erasing.done():
            written.extend(await client.ingest_batch([{"content": "beside"}] * 20, lane=lane))

    erasing = asyncio.create_task(system(client, "erase", lane=f"{lane}-doomed", all=True, wait=True))
    await asyncio.gather(*(write() for _ in range(4)))
    assert await erasing == {"count": 500}
    assert files_holding(running.folder, marker) == []
    assert (await client.call("e_gather", action="count", lane=lane))["total"] == len(written)


@pytest.mark.slow
async def test_neither_replay_nor_restore_revives_it_and_its_key_can_be_used_again(tmp_path):
    marker = new_marker()
    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            await live_a_little(client)
            await client.ingest(f"one {marker}", lane="home", key="k")
            await client.ingest(f"two {marker}", lane="home", key="k")
            await system(client, "erase", lane="home", keys=["k"])
            assert (await client.ingest("a new life", lane="home", key="k")).status == "created"
            await archived(engine, client)
            before = await answers(client)
        for loss in (lambda: lose(engine, "store"), lambda: lose_all_but_the_archive(engine)):
            engine.stop()
            loss()
            async with engine.start().client() as client:
                assert await answers(client) == before
            assert files_holding(tmp_path, marker) == []


@pytest.mark.slow
async def test_an_erasure_shows_its_progress_and_outlasts_a_crash(tmp_path):
    marker = new_marker()
    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            await live_a_little(client)
            await client.ingest(marker, lane="doomed")
            await archived(engine, client)
            engine.children()["back"].send_signal(signal.SIGSTOP)
            await system(client, "erase", lane="doomed", all=True)

            async def waits_for_the_archive():
                return (await erasure_of(client)).get("step") == "archive"

            await eventually(waits_for_the_archive)
            before = await answers(client)
        engine.kill_all()
        assert files_holding(engine.data / "archive", marker)
        async with engine.start().client() as client:
            await settled(client)
            assert files_holding(tmp_path, marker) == []
            assert await answers(client) == before


@pytest.mark.slow
async def test_writes_that_were_queued_before_the_erasure_do_not_outlive_it(running, client, lane):
    marker = new_marker()
    batch = json.dumps({"lane": lane, "records": [{"content": f"{marker} {n}"} for n in range(1000)]}).encode()
    async with running.nats() as connection:
        for _ in range(5):
            await connection.jetstream().publish("millpond.ingest", batch)
    assert (await system(client, "erase", lane=lane, all=True, wait=True))["count"] < 5000
    assert files_holding(running.folder, marker) == []
    await settled(client)
    assert (await client.call("e_gather", action="count", lane=lane))["total"] == 0


@pytest.mark.slow
async def test_every_store_is_cleared_and_one_that_was_away_clears_itself_on_return(tmp_path):
    marker = new_marker()
    with small_engine(tmp_path) as engine:
        away, _ = (engine.run_service("store", data=tmp_path / name) for name in ("away", "present"))
        engine.run_service("archive")
        await eventually(lambda: len(engine.log_events("store_ready")) == 3)
        async with engine.client() as client:
            await live_a_little(client)
            record = await client.ingest(marker)
            await archived(engine, client)
            await eventually(lambda: files_holding(tmp_path / "away", marker))
            away.terminate()
            away.wait()
            await system(client, "erase", sr_ids=[record.sr_id], wait=True)
            assert files_holding(tmp_path, marker) == ["away/store/data.mdb"]
            engine.run_service("store", data=tmp_path / "away")
            await eventually(lambda: not files_holding(tmp_path, marker))


@pytest.mark.slow
async def test_a_captures_payload_and_tags_go_too_and_sending_it_again_revives_nothing(tmp_path):
    marker = new_marker()
    note = {"source_type": "note", "uri": f"note://{marker}", "payload": f"The aardvarks know {marker}", "lane": "n"}
    with Engine(tmp_path) as engine:
        async with engine.client() as client:
            await client.call("e_capture", **note)
            await archived(engine, client)
            assert await system(client, "erase", lane="n", all=True, wait=True) == {"count": 1}
            assert files_holding(engine.data, marker, "aardvark") == []
            await client.call("e_capture", **note)
            assert (await settled(client))["records"] == 0


@pytest.mark.slow
async def test_an_earlier_backup_restored_beside_the_archive_is_erased_again(tmp_path):
    marker, file, archive = new_marker(), tmp_path / "earlier.backup", str(tmp_path / "archive")
    with small_engine(tmp_path / "first", archive=archive) as engine:
        async with engine.client() as client:
            record, _ = await client.ingest_batch([{"content": marker}, {"content": "kept"}])
            assert engine.cli("backup", file).returncode == 0
            await system(client, "erase", sr_ids=[record.sr_id], wait=True)
    heir = small_engine(tmp_path / "heir", archive=archive)
    assert heir.cli("restore", file, "--data", heir.data).returncode == 0
    with heir:
        async with heir.client() as client:
            assert (await client.call("e_read", sr_ids=[record.sr_id]))["srs"] == []
            assert (await settled(client))["records"] == 1
            assert files_holding(tmp_path, marker) == [file.name]


@pytest.mark.slow
async def test_an_archive_that_the_profile_no_longer_writes_is_cleared_too(tmp_path):
    marker = new_marker()
    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            record = await client.ingest(marker)
            await archived(engine, client)
    engine.configure(profiles=profile())
    with engine:
        async with engine.client() as client:
            await system(client, "erase", sr_ids=[record.sr_id], wait=True)
            assert files_holding(tmp_path, marker) == []
