import pytest

from tests.support.memories import lose_all_but_the_archive, settled, small_engine, system


async def standing(client, lane):
    """By content, the records that `find` offers; and each live record's successor."""
    every = (await client.find("address", lane=lane, include_superseded=True)).srs
    names = {each.sr_id: each.excerpt[0] for each in every}
    successors = {each.excerpt[0]: names[each.superseded_by] for each in every if each.superseded_by}
    return "".join(sorted(each.excerpt[0] for each in (await client.find("address", lane=lane)).srs)), successors


async def chain(client, lane):
    sr_ids = []
    for name in "ABC":
        sr_ids.append((await client.ingest(f"{name} address", lane=lane, key=name, supersedes=sr_ids[-1:])).sr_id)
    return sr_ids


async def test_a_record_is_superseded_only_while_a_live_one_follows_it(client, lane):
    a, b, c = await chain(client, lane)
    for action, sr_id, expected in [
        ("delete", c, ("B", {"A": "B"})),
        ("delete", b, ("A", {})),
        ("undelete", c, ("C", {"A": "C"})),
        ("undelete", b, ("C", {"A": "B", "B": "C"})),
    ]:
        await system(client, action, sr_ids=[sr_id])
        assert await standing(client, lane) == expected
    other = await client.ingest("D address", lane=lane, supersedes=[a])
    await system(client, "delete", sr_ids=[other.sr_id])
    assert await standing(client, lane) == ("C", {"A": "B", "B": "C"})
    await client.ingest("B address again", lane=lane, key="B", supersedes=[c])
    assert await standing(client, lane) == ("B", {"A": "B", "C": "B"})


@pytest.mark.slow
async def test_erasing_a_successor_closes_the_chain_and_a_restore_agrees(tmp_path):
    expected = {"middle": ("BC", {"A": "C"}), "last": ("BC", {"A": "B"})}
    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            for lane, name in [("middle", "B"), ("last", "C")]:
                await chain(client, lane)
                await system(client, "erase", lane=lane, keys=[name])
                await client.ingest(f"{name} address, a new record", lane=lane, key=name)
            assert {lane: await standing(client, lane) for lane in expected} == expected
            await settled(client)
        engine.stop()
        lose_all_but_the_archive(engine)
        async with engine.start().client() as client:
            assert {lane: await standing(client, lane) for lane in expected} == expected


async def test_a_read_of_the_past_names_a_successor_only_while_it_stood(client, lane):
    _, b, c = await chain(client, lane)
    then = (await client.read(c)).srs[0].ingested_at
    await system(client, "delete", sr_ids=[c])
    named = [(await client.read(b, as_of=as_of)).srs[0].superseded_by or None for as_of in (then, "2999-01-01")]
    assert named == [c, None]
