"""An erasure that lands between a writer's look at the store and its write."""

import pytest

from millpond_services.files.items import Row
from millpond_services.sources.outbox import Outbox
from millpond_services.store.tables import clearing, fences
from millpond_services.writes import Erase, Put, Stamp, keyed_id
from tests.support.applying import BareStore
from tests.support.captures import light_engine, text_of
from tests.support.memories import files_holding

MARKER = "zq7markerzq7"


async def test_a_row_that_is_erased_after_its_source_asked_about_it_stays_erased(tmp_path):
    row = {"key": "k", "content": f"a {MARKER}"}
    with light_engine(tmp_path) as engine:
        async with engine.client() as client:
            await client.ingest(**row, lane="rows")
            send = client.ingest_batch

            async def erase_and_send(records, **fields):
                await client.call("e_system", action="erase", lane="rows", keys=["k"], wait=True)
                return await send(records, **fields)

            client.ingest_batch = erase_and_send
            async with Outbox(client, "rows") as outbox:
                await outbox.add(Row(record=row, line=1))
                await outbox.add(Row(record={"key": "other", "content": "plain"}, line=2))
            assert await text_of(client, "rows") == "plain"
            assert (outbox.summary.created, outbox.summary.overtaken) == (1, 1)
            await client.until_idle()
        assert files_holding(engine.data, MARKER) == []


@pytest.mark.parametrize("erased", [True, False])
def test_text_that_a_fence_turns_away_is_cleared_from_the_log_again_if_it_was_erased(erased):
    with BareStore() as store:
        put = Put("lane", MARKER, key="k", fence=("input", 0))
        store.persist((Stamp(1, 1, 0), put), (Stamp(2, 2, 0), Erase([keyed_id("lane", "k")])))
        with store.database.write() as txn:
            fences.advance(txn, "input", erased=erased)
            asked = clearing.job(txn).asked
        assert store.persist((Stamp(3, 3, 0), put))[0].problem.code == "conflict"
        with store.database.read() as txn:
            assert clearing.job(txn).asked == asked + erased
