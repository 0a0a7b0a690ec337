"""Deletes among many records."""

import pytest

from tests.support.engines import Engine, profile


async def test_deleting_a_lane_reports_its_size_and_touches_no_other(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        async with engine.client() as client:
            for lane, size in [("big", 1000), ("bigger", 10), ("big", 1000), ("big", 500)]:
                await client.ingest_batch([{"content": f"text {n}"} for n in range(size)], lane=lane)
            assert await client.call("e_system", action="delete", lane="big", all=True) == {"count": 2500}
            assert (await client.call("e_system", action="lanes"))["lanes"] == [{"lane": "bigger", "records": 10}]
            assert (await client.find("text", lane="big")).srs == []
            assert await client.call("e_system", action="delete", lane="big", all=True) == {"count": 0}
            assert await client.call("e_system", action="undelete", lane="big", all=True) == {"count": 2500}
            assert (await client.until_idle()).records == 2510


@pytest.mark.slow
async def test_pages_stay_full_after_deleting_the_nearest_and_after_late_embeddings(tmp_path):
    near = [{"content": f"The kitten sleeps on cushion {n}"} for n in range(50)]
    far = [{"content": f"Invoice {n} was paid by transfer"} for n in range(30)]
    with Engine(tmp_path, profiles=profile("embed")) as engine:
        async with engine.client() as client:
            live = {each.sr_id for each in await client.ingest_batch(far, wait="searchable")}
            embedded = await client.ingest_batch(near, wait="searchable")
            encoder = engine.children()["encoder"]
            encoder.suspend()
            try:
                late = await client.ingest_batch(near)
                await client.call("e_system", action="delete", sr_ids=[each.sr_id for each in embedded + late])
            finally:
                encoder.resume()
            await client.ingest_batch(far, lane="behind them in the queue", wait="searchable")

        for restart in (False, True):
            if restart:
                engine.stop()
                engine.start()
            async with engine.client() as client:
                page = await client.find("a small cat napping")
                assert (len(page.srs), {entry.sr_id for entry in page.srs} <= live) == (20, True)


@pytest.mark.slow
async def test_a_key_names_one_record_after_the_broker_has_forgotten_its_messages(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        async with engine.client() as client:
            first = await client.ingest_batch([{"content": "same", "key": "k"}] * 50)
        async with engine.nats() as connection:
            await connection.jetstream().delete_stream("MILLPOND_INTAKE")
        engine.stop()
        async with engine.start().client() as client:
            again = await client.ingest_batch([{"content": "same", "key": "k"}] * 50)
            assert {(each.sr_id, each.status) for each in again} == {(first[0].sr_id, "unchanged")}
            assert (await client.ingest("other", key="k")).version == (await client.status()).records == 1
