"""A broker that is killed while it starts a new file leaves that file empty, or with part of a message."""

import pytest

from tests.support.memories import archived, events, small_engine


@pytest.mark.parametrize("kept", [0, 40])
async def test_writes_go_on_when_every_stream_ends_in_an_unfinished_file(tmp_path, kept):
    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            first = await client.ingest("Written before the kill.")
            await archived(engine, client)
        engine.kill_all()
        folders = list(engine.data.glob("nats/jetstream/*/streams/*/msgs"))
        [log] = [folder for folder in folders if folder.parent.name.endswith("_LOG")]
        for folder in folders:
            newest = max(int(path.stem) for path in folder.glob("*.blk"))
            (folder / f"{newest + 1}.blk").write_bytes((log / "1.blk").read_bytes()[:kept])
        async with engine.start().client(timeout=10, retries=0) as client:
            second = await client.ingest("Written after it.")
            await archived(engine, client)
            assert [event["sr_id"] for event in await events(client)] == [first.sr_id, second.sr_id]
