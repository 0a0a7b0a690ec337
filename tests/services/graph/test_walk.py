import pytest

from millpond.errors import MillpondError
from tests.support.entities import triples


async def near(graph, entity, **fields):
    found = await graph.pages("neighbors", "neighbors", id=entity, page_size=2, **fields)
    return [(each["id"], each["depth"]) for each in found]


async def test_edges_are_walked_both_ways_and_follow_changes(graph, org):
    a, b, c, d = (f"{org}.p.d.s.t.{name}" for name in "abcd")
    await graph("create", id=a, triples=triples(feeds=b, powers=b))
    await graph("create", id=b, triples=triples(feeds=c))
    await graph("create", id=c, triples=triples(feeds=[a, d]))
    assert await near(graph, a, hierarchy=False, direction="out", depth=8) == [(b, 1), (c, 2), (d, 3)]
    assert await near(graph, a, hierarchy=False, direction="in", depth=2) == [(c, 1), (b, 2)]
    assert await near(graph, a, predicates=["powers"], depth=3) == [(b, 1)]
    assert len((await graph("neighbors", id=a, hierarchy=False))["edges"]) == 3
    assert (await graph("neighbors", id=c, direction="out"))["neighbors"][1]["kind"] == "missing"
    await graph("merge", id=b, triples=triples(feeds="nothing"))
    await graph("delete", id=a)
    assert await near(graph, b, hierarchy=False) == []
    assert (await graph.refusal("neighbors", id=f"{org}.p.d.s.t.z")).code == "not_found"


async def test_the_hierarchy_is_answered_from_ids_after_stored_edges(graph, org):
    a, b, c, far = (f"{org}.p.d.s.{rest}" for rest in ("t.a", "t.b", "t.c", "u.a"))
    for entity in (a, b, c, far):
        await graph("create", id=entity, triples=triples(feeds=c) if entity == a else [])
    group, system, domain = f"{org}.p.d.s.t.group", f"{org}.p.d.s.group.container", f"{org}.p.d.group.container.level"
    assert await near(graph, a, depth=2) == [(c, 1), (domain, 1), (system, 1), (b, 1), (group, 1), (far, 2)]
    assert await near(graph, a, predicates=["hierarchy.type.sibling"]) == [(b, 1), (c, 1)]
    for direction, predicate in (("out", "hierarchy.system.contains"), ("in", "hierarchy.system.member")):
        found = (await graph("neighbors", id=system, direction=direction))["neighbors"]
        assert [(each["id"], each["predicate"]) for each in found] == [(each, predicate) for each in (a, b, c, far)]


async def test_a_records_link_is_crossed_both_ways(graph, org, lane):
    pump, tank = f"{org}.p.d.s.pump.1", f"{org}.p.d.s.tank.1"
    await graph("create", id=pump, triples=triples(feeds=tank))
    note = (await graph.client.ingest("The tank leaks.", properties=[f"entity:{tank}"], lane=lane)).sr_id
    await graph.client.ingest("Another tank.", properties=[f"entity:{tank.upper()}"], lane=lane)
    assert await near(graph, pump, hierarchy=False, depth=2) == [(tank, 1), (note, 2)]
    assert await near(graph, note, hierarchy=False, depth=2) == [(tank, 1), (pump, 2)]
    assert [entry["excerpt"] for entry in (await graph("neighbors", id=tank, lane=lane))["srs"]] == ["The tank leaks."]
    assert (await graph("neighbors", id=tank, lane="another"))["srs"] == []


async def test_links_are_followed_into_every_lane_until_they_are_removed(graph, org, lane):
    tank = f"{org}.p.d.s.tank.1"
    await graph("create", id=tank, triples=triples(level=3))
    notes = [
        (await graph.client.ingest("It leaks.", key="k", properties=[f"{label}:{tank}"], lane=f"{lane}-{number}")).sr_id
        for number, label in enumerate(("entity", "Entity"))
    ]
    assert await near(graph, tank, hierarchy=False) == [(note, 1) for note in sorted(notes)]
    await graph.client.ingest("It leaks.", key="k", properties=["mended:yes"], lane=f"{lane}-0")
    assert await near(graph, tank, hierarchy=False) == [(notes[1], 1)]


async def test_traverse_crosses_an_edge_but_not_for_a_key_limited_to_lanes(graph_engine, graph, org, lane):
    pump, tank, far = (f"{org}.p.d.s.{kind}.1" for kind in ("pump", "tank", "pipe"))
    await graph("create", id=pump, triples=triples(feeds=tank))
    await graph("create", id=tank, triples=triples(feeds=far))
    origin, twin, beside, _ = [
        (await graph.client.ingest(f"Note {n}.", properties=[f"entity:{entity}"], lane=lane)).sr_id
        for n, entity in enumerate((pump, pump, tank, far))
    ]

    async def reached(client, operation):
        return {entry["sr_id"] for entry in (await client.call(operation, action="traverse", sr_id=origin))["srs"]}

    key = (await graph.client.call("e_key", action="create", lanes=[lane], access="admin"))["key"]
    async with graph_engine.client(http=True, token=key) as limited:
        for operation in ("e_gather", "e_timeline"):
            assert await reached(graph.client, operation) == {twin, beside}
            assert await reached(limited, operation) == {twin}
        assert pump not in str(await limited.call("e_audit", action="list", page_size=1000))
        with pytest.raises(MillpondError, match="not limited to lanes"):
            await limited.call("e_entity", action="neighbors", id=origin)
