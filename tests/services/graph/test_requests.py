import asyncio
import json

import pytest

from millpond.errors import MillpondError
from tests.support.entities import triples, values_of


async def test_create_never_overwrites_and_one_of_many_wins(graph, org):
    pump = f"{org}.p.d.s.pump.1"
    tries = [graph("create", id=pump, triples=triples(n=n)) for n in range(8)]
    results = await asyncio.gather(*tries, return_exceptions=True)
    (winner,) = [n for n, result in enumerate(results) if isinstance(result, dict)]
    assert [each.code for each in results if isinstance(each, MillpondError)] == ["conflict"] * 7
    assert values_of(await graph.state(pump)) == {"n": [winner]}


async def test_each_write_changes_only_what_it_names(graph, org):
    pump = f"{org}.p.d.s.pump.1"
    await graph("merge", id=pump, triples=triples(tag=["a", "b"], rpm=1, at={"x": 1}), storage_ref={"key": "k"})
    await graph("merge", id=pump, triples=triples(rpm=2))
    await graph("add_triples", id=pump, triples=triples(tag="c"))
    await graph("remove_triples", id=pump, triples=[*triples(tag="a"), {"predicate": "at"}])
    state = await graph.state(pump)
    assert values_of(state) == {"rpm": [2], "tag": ["b", "c"]}
    assert (state["version"], state["storage_ref"]) == (4, {"key": "k"})
    again = await graph("merge", id=pump, triples=state["triples"][::-1])
    assert (again["status"], again["version"]) == ("unchanged", 4)


async def test_versions_guard_writes_and_go_on_after_a_delete(graph, org):
    pump = f"{org}.p.d.s.pump.1"
    made = await graph("create", id=pump, triples=triples(a=1), request_id=org)
    assert await graph("create", id=pump, triples=triples(a=1), request_id=org) == made
    assert (await graph.refusal("delete", id=pump, expected_version=7)).code == "conflict"
    assert (await graph("delete", id=pump, expected_version=1))["status"] == "deleted"
    assert await graph("read", ids=[pump]) == {"entities": [], "not_found": [pump]}
    assert (await graph.refusal("add_triples", id=pump, triples=triples(a=1))).code == "not_found"
    assert (await graph("create", id=pump, triples=triples(b=1)))["version"] == 3
    assert values_of(await graph.state(pump)) == {"b": [1]}


@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({"id": "a.b.c.d.e"}, "invalid", "`id`"),
        ({"id": "a.b.c.d.e.*"}, "invalid", "`id`"),
        ({"id": "a.b.c.d.e.f\n"}, "invalid", "`id`"),
        ({"id": "a.b.c.d.e." + "f" * 247}, "invalid", "`id`"),
        ({"triples": [{"predicate": "a"}]}, "invalid", "object"),
        ({"triples": [{"predicate": "\0storage_ref", "object": 1}]}, "invalid", "predicate"),
        ({"triples": [{"predicate": "a", "object": 1, "timestamp": "soon"}]}, "invalid", "timestamp"),
        ({"triples": [{"predicate": "hierarchy.type.contains", "object": 1}]}, "invalid", "follows from the id"),
        ({"triples": [{"predicate": "a", "object": "é" * 600_000}]}, "too_large", "`triples`"),
        ({"storage_ref": json.loads("[" * 40 + "]" * 40)}, "too_large", "`storage_ref`"),
        ({"lane": "a"}, "invalid", "lane"),
    ],
)
async def test_a_bad_write_is_refused_by_name_and_leaves_nothing(graph, org, fields, code, named):
    error = await graph.refusal("merge", **{"id": f"{org}.p.d.s.t.i", **fields})
    assert error.code == code and named in error.message
    assert (await graph("list", prefix=org, include_containers=True))["entities"] == []


async def test_lists_and_counts_follow_whole_parts_of_the_id(graph, org):
    members = [f"{org}.p.{rest}" for rest in ("d.s.pump.1", "d.s.pump.10", "d.s.pumps.1", "d.z.fan.1", "e.s.fan.1")]
    for entity in [*members, f"{org}.p.d.s.pump.gone"]:
        await graph("create", id=entity)
    await graph("delete", id=f"{org}.p.d.s.pump.gone")
    for rest, expected in {"": 5, ".p.d.s.pump": 2, ".p.d.s.pump.": 2, ".p.d.s.pump*": 3, ".p.d.s.pump.1": 1}.items():
        listed = await graph.pages("list", "entities", prefix=org + rest, page_size=2)
        assert [state["id"] for state in listed] == members[:expected]
        assert (await graph("count", prefix=org + rest))["total"] == expected
    for by, sizes in {"type": [2, 1, 1, 1], "system": [3, 1, 1], "domain": [4, 1], "org": [5]}.items():
        assert [
            group["count"] for group in await graph.pages("count", "groups", by=by, prefix=org, page_size=2)
        ] == sizes


async def test_containers_are_entities_that_members_do_not_rewrite(graph, org):
    for n in range(3):
        await graph("create", id=f"{org}.p.d.s.t.{n}")
    containers = [f"{org}.p.d.s.t.group", f"{org}.p.d.s.group.container", f"{org}.p.d.group.container.level"]
    assert (await graph.state(f"{org}.p.d.s.t.0"))["triples"] == [
        {"predicate": f"hierarchy.{level}.member", "object": container}
        for level, container in zip(("type", "system", "domain"), containers, strict=True)
    ]
    assert [state["version"] for state in (await graph("read", ids=containers))["entities"]] == [1, 1, 1]
    assert (await graph.refusal("delete", id=containers[0])).code == "conflict"


async def test_the_longest_ids_have_edges_and_containers(graph, org):
    one, other = (f"{org}.p.{'d' * 238}.s.t.{n}" for n in (1, 2))
    await graph("create", id=one, triples=triples(feeds=other))
    assert len(one) == 256
    assert (await graph("neighbors", id=other))["edges"] == [{"subject": one, "predicate": "feeds", "object": other}]
    for triple in (await graph.state(one))["triples"][1:]:
        assert await graph.state(triple["object"])
