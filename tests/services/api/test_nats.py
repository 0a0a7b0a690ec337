import json

import pytest


@pytest.mark.parametrize("name", ["e_nothing", "ingest", "e_gather.find"])
async def test_an_unknown_operation_is_refused_with_the_known_ones(engine, name):
    async with engine.nats() as connection:
        error = json.loads((await connection.request(f"millpond.api.{name}", b"{}", timeout=30)).data)["error"]
    assert error["code"] == "not_found" and "e_ingest" in error["message"]


async def test_a_call_is_carried_out_once(client, lane):
    for _ in range(30):
        await client.ingest("Without a key, each delivery would make a record", lane=lane)
    assert (await client.call("e_gather", action="count", lane=lane))["total"] == 30
