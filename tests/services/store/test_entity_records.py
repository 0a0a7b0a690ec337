from tests.support.captures import text_of
from tests.support.engines import Engine, profile
from tests.support.entities import Graph, event, port


async def test_what_an_entitys_erased_record_said_does_not_return_with_its_next_change(tmp_path):
    ports = {"inputs": [port("notes.entity") | {"searchable": True, "lane": "things"}]}
    pump = "o.p.d.s.pump.1"
    with Engine(tmp_path, profiles=profile(), settings={"graph": {"ports": ports}}) as engine:
        async with Graph.of(engine) as graph:
            await graph.publish(event(pump, owner="secret"), subject="notes.entity")
            assert "secret" in await text_of(graph.client, "things")
            await graph.client.call("e_system", action="erase", lane="things", all=True)
            await graph.publish(event(pump, place="cellar"), subject="notes.entity")
            assert await text_of(graph.client, "things") == f"{pump}\nplace: cellar"
