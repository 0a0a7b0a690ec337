import pytest

from tests.support.engines import Engine, eventually, profile
from tests.support.entities import Graph, event, triples
from tests.support.memories import lose_all_but_the_archive

pytestmark = pytest.mark.slow


async def test_an_empty_engine_gets_its_entities_edges_and_bucket_back_from_the_archive(tmp_path):
    async def answers(graph):
        await graph.client.until_idle()
        states = (await graph("list", include_containers=True))["entities"]
        assert [await graph.in_bucket(state["id"]) for state in states] == states
        return states, await graph("neighbors", id=tank, depth=2), await graph("count")

    pump, tank, gone = "o.p.d.s.pump.1", "o.p.d.s.tank.1", "o.p.d.s.pump.2"
    engine = Engine(tmp_path, profiles=profile("archive"), settings={"graph": {"enable_hierarchy": True}})
    with engine:
        async with Graph.of(engine) as graph:
            await graph.publish(event(pump, feeds=tank, n=1), event(gone, feeds=tank), event(pump, n=2), event(tank))
            await graph("add_triples", id=pump, triples=triples(n={"é": [3]}))
            await graph("delete", id=gone)
            # The archive is written in order, so once it has this record it has the entities.
            sr_id = (await graph.client.ingest("Last.")).sr_id

            async def archived():
                return (await graph.client.inspect(sr_id)).components["archive"] == "done"

            await eventually(archived)
            before = await answers(graph)
    lose_all_but_the_archive(engine)
    with engine:
        async with Graph.of(engine) as graph:
            assert await answers(graph) == before
            assert len(before[0]) == 6
            assert (await graph("create", id=gone))["version"] == 3
