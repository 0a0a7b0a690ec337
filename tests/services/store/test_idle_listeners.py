"""On an outside broker a fresh read costs an entry in the log, which those who only wait for news must not pay."""

import asyncio

import aiohttp
import pytest

from tests.support.brokers import bare_broker, connected
from tests.support.engines import Engine, eventually, profile

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    with bare_broker(folder) as url, Engine(folder, arguments=["--nats-url", url], profiles=profile()) as engine:
        engine.nats_url = url
        yield engine


async def log_end(engine):
    async with connected(engine.nats_url) as broker:
        return (await broker.api("STREAM.INFO.MILLPOND_LOG"))["state"]["last_seq"]


async def line_with(response, text):
    while text not in (line := await response.content.readline()):
        assert line


async def test_an_open_event_stream_appends_nothing_and_still_ends_with_its_key(outside, lane):
    async with outside.client() as client, aiohttp.ClientSession() as http:
        keys = [await client.call("e_key", action="create", lanes=[lane], access="read") for _ in range(2)]
        kept, revoked = [
            await http.get(f"{outside.url}/api/v2/events", headers={"Authorization": f"Bearer {each['key']}"})
            for each in keys
        ]
        await client.call("e_key", action="revoke", key_id=keys[1]["key_id"])
        await asyncio.sleep(5)
        before = await log_end(outside)
        await line_with(kept, b": idle")
        await line_with(revoked, b"unauthorized")
        await asyncio.sleep(1)
        assert await log_end(outside) == before
        await client.ingest("news", lane=lane)
        await line_with(kept, b"sr_ingested")
        kept.close()


@pytest.mark.parametrize("calling", [False, True], ids=["called", "calling"])
async def test_a_polling_peer_appends_nothing_and_still_gets_news(outside, tmp_path, lane, calling):
    with Engine(tmp_path, profiles=profile()) as other:
        caller, called = (outside, other) if calling else (other, outside)
        async with caller.client() as here, called.client() as there:

            async def exchange(total):
                await asyncio.gather(here.ingest("here", lane=lane), there.ingest("there", lane=lane))

                async def agreed():
                    return await here.count(lane=lane) == await there.count(lane=lane) == total

                await eventually(agreed)

            async def rests():
                before = await log_end(outside)
                # Nor does it matter that the other engine is busy in another lane.
                for _ in range(10):
                    await (there if calling else here).ingest("elsewhere")
                    await asyncio.sleep(0.1)
                return await log_end(outside) == before

            key = await there.call("e_key", action="create", lanes=[lane], access="admin")
            await here.call(
                "e_peer", action="add", name="p", url=called.url, key=key["key"], lanes=[lane], interval=0.1
            )
            try:
                await exchange(2)
                await eventually(rests, 10)
                await exchange(4)
                await there.call("e_key", action="revoke", key_id=key["key_id"])

                async def failing():
                    return (await here.call("e_peer"))["peers"][0]["state"] == "failing"

                await eventually(failing)
            finally:
                await here.call("e_peer", action="remove", name="p")
