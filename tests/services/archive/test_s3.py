from compression import zstd

import pytest

from tests.support.engines import eventually
from tests.support.memories import answers, live_a_little, lose, settled, small_engine, system
from tests.support.pods import object_store
from tests.support.seaweed import WEED

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not WEED, reason="SeaweedFS is not installed; see seaweed.mk")]


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with object_store(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


def engine_on(seaweed, folder, place):
    engine = small_engine(folder, archive=f"s3://memory/{place}/archive", snapshots=f"s3://memory/{place}/snapshots")
    engine.env = {name: value for name, value in engine.env.items() if not name.startswith("AWS_")} | seaweed.env
    return engine


async def test_erasure_snapshots_and_restore_work_on_s3(seaweed, tmp_path):
    def text():
        return b"".join(map(zstd.decompress, seaweed.objects("one/archive")))

    with engine_on(seaweed, tmp_path / "first", "one") as engine:
        async with engine.client() as client:
            await live_a_little(client)
            record = await client.ingest("zq4471")
            await settled(client)
            assert b"zq4471" in text()
            await system(client, "erase", sr_ids=[record.sr_id], wait=True)
            assert b"zq4471" not in text()
            assert len(seaweed.objects("one/snapshots")) == 1
            before = await answers(client)
        engine.stop()
        assert not (engine.data / "archive").exists()
        lose(engine, "store")
        async with engine.start().client() as client:
            assert await answers(client) == before
        assert engine.log_events("snapshot_installed")
    heir = engine_on(seaweed, tmp_path / "heir", "one")
    heir.configure(settings={"archive": "s3://memory/one/archive"})
    with heir:
        async with heir.client() as client:
            assert await answers(client) == before


async def test_records_wait_for_a_bucket_that_refuses_and_status_says_why(seaweed, tmp_path):
    engine = engine_on(seaweed, tmp_path, "two")
    engine.start().stop()
    engine.env["AWS_SECRET_ACCESS_KEY"] = "mistyped"
    with engine:
        async with engine.client() as client:
            await client.ingest("Stored all the same")

            async def complaint():
                return (await system(client, "status"))["details"].get("archive")

            assert "s3://memory/two/archive" in (await eventually(complaint))["problem"]
            assert (await system(client, "status"))["components"]["archive"]["pending"] == 1
    engine.env |= seaweed.env
    with engine:
        async with engine.client() as client:
            assert (await settled(client))["components"]["archive"]["done"] == 1
