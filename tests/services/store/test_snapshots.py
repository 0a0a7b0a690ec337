import asyncio
import json

import pytest

from tests.support.engines import Engine, eventually, profile
from tests.support.memories import answers, events, live_a_little, lose, settled, small_engine, system


def short_log(folder, **settings):
    """Without an archive, so that nothing but snapshots and the log can bring a record back."""
    return Engine(folder, profiles=profile(), settings={"broker": {"log_bytes": 50_000}, **settings})


async def fill_until_trimmed(engine, client):
    trims = len(engine.log_events("log_trimmed"))
    await client.ingest_batch([{"content": f"filling {n} " + "word " * 50} for n in range(300)])
    await eventually(lambda: len(engine.log_events("log_trimmed")) > trims)


async def test_the_log_is_trimmed_and_a_lost_store_starts_from_the_snapshot(tmp_path):
    with short_log(tmp_path) as engine:
        async with engine.client() as client, engine.nats() as connection:
            await fill_until_trimmed(engine, client)
            await live_a_little(client)
            before = await answers(client)
            assert (await connection.jetstream().stream_info("MILLPOND_LOG")).state.first_seq > 1
        engine.stop()
        lose(engine, "store")
        async with engine.start().client() as client:
            assert await answers(client) == before
        assert engine.log_events("snapshot_installed")


@pytest.mark.slow
async def test_losing_the_broker_and_later_the_store_loses_nothing(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        for number, folder in enumerate(("nats", "store", "nats", "store")):
            async with engine.client() as client:
                await live_a_little(client, f"lane-{number}")
                before = await answers(client)
            engine.kill_all()
            lose(engine, folder)
            async with engine.start().client() as client:
                assert await answers(client) == before


@pytest.mark.slow
async def test_a_store_halts_and_names_a_damaged_snapshot_that_it_needs(tmp_path):
    with short_log(tmp_path) as engine:
        async with engine.client() as client:
            await fill_until_trimmed(engine, client)
    lose(engine, "store")
    for snapshot in (engine.data / "snapshots").iterdir():
        snapshot.write_bytes(snapshot.read_bytes()[:-1])
    assert f"{snapshot} is damaged" in engine.refusal_to_start()


@pytest.mark.slow
async def test_the_log_is_kept_while_no_snapshot_can_be_written(tmp_path):
    blocked = tmp_path / "blocked"
    with short_log(tmp_path, snapshots=str(blocked / "snapshots")) as engine:
        blocked.write_text("a file where the folder should be")
        async with engine.client() as client:
            filling = asyncio.create_task(fill_until_trimmed(engine, client))
            await eventually(lambda: engine.log_events("snapshot_waiting"))
            assert not engine.log_events("log_trimmed")
            blocked.unlink()
            await filling


@pytest.mark.slow
@pytest.mark.parametrize("shared", [True, False])
async def test_a_new_store_and_one_that_fell_behind_catch_up_past_the_trimmed_log(tmp_path, shared):
    with short_log(tmp_path, snapshots=str(tmp_path / "shelf") if shared else None) as engine:
        behind = engine.run_service("store", data=tmp_path / "behind")
        await eventually(lambda: len(engine.log_events("store_ready")) == 2)
        async with engine.client() as client:
            await live_a_little(client)
            behind.terminate()
            behind.wait()
            await fill_until_trimmed(engine, client)
            before = await answers(client)
            for name in ("behind", "new"):
                engine.run_service("store", data=tmp_path / name)
            await eventually(lambda: len(engine.log_events("store_ready")) == 4)
            # Calls are spread over the stores, so every one of them answers many of these.
            for _ in range(5):
                assert await answers(client) == before
        assert len(engine.log_events("snapshot_installed" if shared else "store_copied")) >= 2


@pytest.mark.slow
async def test_a_backup_under_load_restores_on_an_empty_machine(tmp_path):
    file, heir = tmp_path / "memory.backup", small_engine(tmp_path / "heir")
    with small_engine(tmp_path / "first") as engine:
        async with engine.client() as client:
            await live_a_little(client)
            before = await answers(client)
            backing_up = asyncio.create_task(asyncio.to_thread(engine.cli, "backup", file, "--json"))
            while not backing_up.done():
                await client.ingest_batch([{"content": "under load"}] * 5, lane="load")
                await asyncio.sleep(0.01)
            trail = await events(client)
        made = json.loads((await backing_up).stdout)
        assert "already using" in engine.cli("restore", file, "--data", engine.data).stderr
    assert "already holds" in engine.cli("restore", file, "--data", engine.data).stderr
    assert heir.cli("restore", file, "--data", heir.data).returncode == 0
    with heir:
        async with heir.client() as client:
            after = await answers(client)
            assert after["events"] == trail[: made["changes"]]
            assert all(after[name] == before[name] for name in ("find", "match", "timeline"))
            await client.ingest("life goes on")
            assert (await settled(client))["records"] == made["records"] + 1


@pytest.mark.slow
async def test_a_backup_over_http_brings_vectors_and_the_archive_rolls_it_forward(tmp_path):
    file, settings = tmp_path / "memory.backup", {"archive": str(tmp_path / "archive")}
    question = {"action": "find", "query": "a puppy", "explain": True}
    with Engine(tmp_path / "first", settings=settings) as engine:
        async with engine.client() as client:
            dog = await client.ingest("The dog sleeps", wait="searchable")
            await settled(client)
            found = await client.call("e_gather", **question)
            by_http = {"MILLPOND_NATS_URL": "", "MILLPOND_URL": engine.url}
            assert engine.cli("backup", file, env=by_http).returncode == 0
            await client.ingest("Written after the backup", lane="later")
            await settled(client)
    heir = Engine(tmp_path / "heir", settings=settings)
    assert heir.cli("restore", file, "--data", heir.data).returncode == 0
    with heir:
        async with heir.client() as client:
            assert set((await system(client, "inspect", sr_id=dog.sr_id))["components"].values()) == {"done"}
            assert await client.call("e_gather", **question) == found
            assert (await settled(client))["records"] == 2
