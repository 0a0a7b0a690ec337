import json

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from tests.support.engines import eventually
from tests.support.entities import SENSORS, event, triples, values_of


async def test_events_merge_by_predicate_and_keep_what_requests_added(graph, org):
    pump = f"{org}.p.d.s.pump.1"
    await graph.publish(event(pump, rpm=1, tag=["a", "b"]))
    await graph("add_triples", id=pump, triples=triples(phase="live"))
    wrapped = {"id": "message-7", "payload": {"entity_id": pump, "triples": triples(tag="c"), "storage_ref": "k"}}
    await graph.publish(json.dumps(wrapped).encode())
    state = await graph.state(pump)
    assert values_of(state) == {"phase": ["live"], "rpm": [1], "tag": ["c"]}
    assert (state["version"], state["message_type"], state["storage_ref"]) == (3, "iot.sensor.v1", "k")
    assert await graph.in_bucket(pump) == state
    assert await graph.in_bucket(f"{org}.p.d.s.pump.group") == await graph.state(f"{org}.p.d.s.pump.group")


async def test_an_identical_arrival_writes_nothing(graph, org):
    async def written():
        return [(await graph.js.stream_info(name)).state.last_seq for name in ("KV_ENTITY_STATES", "MILLPOND_EVENTS")]

    async def announced():
        last = json.loads((await graph.js.get_msg("MILLPOND_EVENTS", (await written())[1])).data)
        return (last["event_type"], last.get("entity_id")) == ("entity_updated", pump)

    pump = f"{org}.p.d.s.pump.1"
    await graph.publish(event(pump, a=0), event(pump, a=[1, 2], b=3))
    await eventually(announced)
    before = await written(), await graph.state(pump)
    await graph.publish(event(pump, b=3, a=[2, 1]))
    assert (await written(), await graph.state(pump)) == before


async def test_a_stream_that_a_user_makes_after_start_up_is_read_and_left_as_it_is(graph, org):
    await graph.listening()
    await graph.js.add_stream(name="THEIRS", subjects=["late.>"])
    await graph.js.publish("late.other", b"not for the graph")
    await graph.publish(*(event(f"{org}.p.d.s.t.1", n=n) for n in range(3)), subject="late.entity")
    state = await graph.state(f"{org}.p.d.s.t.1")
    assert (values_of(state), state["version"]) == ({"n": [2]}, 3)
    assert (await graph.js.stream_info("THEIRS")).state.messages == 4


async def test_a_burst_with_no_stream_is_kept_whole_and_in_order(graph, org):
    await graph.listening()
    for n in range(3000):
        await graph.nc.publish("burst.entity", event(f"{org}.p.d.s.t.{n % 10}", n=n, **{f"seen{n // 10}": True}))
        if n % 20 == 0:
            await graph.nc.flush()
    await graph.nc.flush()
    await graph.client.until_idle()
    for index, state in enumerate((await graph("list", prefix=org))["entities"]):
        assert values_of(state) == {"n": [2990 + index]} | {f"seen{n}": [True] for n in range(300)}
    assert index == 9


async def test_bad_events_are_parked_listed_by_id_and_retried_in_their_place(graph, org):
    full = f"{org}.p.d.s.t.full"
    await graph("create", id=full, triples=triples(big="x" * 900_000))
    bad = [event(f"{org}.z", a=1), b"\xff{", event(full, a=1, more="y" * 200_000), b'{"id": "%b.a"}' % org.encode()]
    await graph.publish(*bad, event(full, a=2))
    failures = await graph.pages("failures", "failures", page_size=3)
    assert [each["id"] for each in failures] == [None, f"{org}.a", full, f"{org}.z"]
    for each, cause in zip(failures, ("JSON", "`triples`", "larger than", "`id`"), strict=True):
        assert cause in each["reason"] and each["subject"] == SENSORS
    assert (await graph.client.status()).failed == 4
    await graph("remove_triples", id=full, predicates=["big"])
    assert await graph("retry") == {"count": 4}
    assert (await graph.client.until_idle()).failed == 3
    assert values_of(await graph.state(full)) == {"a": [2], "more": ["y" * 200_000]}


async def test_a_searchable_ports_record_follows_the_entity(graph, org):
    async def found(word):
        await graph.client.until_idle()
        return [entry.properties for entry in (await graph.client.find(word, lane="things", match=[word])).srs]

    pump = f"{org}.p.d.s.pump.1"
    await graph.publish(event(pump, name="bilge", place="cellar"), event(pump, name="sump"), subject="notes.entity")
    await graph("add_triples", id=pump, triples=triples(fault="cavitation"))
    assert [await found(word) for word in ("sump", "cellar", "cavitation")] == [[[f"entity:{pump}"]]] * 3
    assert await found("bilge") == []
    await graph("delete", id=pump)
    assert await found("sump") == []


async def test_the_bucket_is_watchable_and_comes_back_when_lost_or_tampered_with(graph, org):
    async def holds(entity):
        return await graph.in_bucket(entity) == await graph.state(entity)

    pump, gone = f"{org}.p.d.s.pump.1", f"{org}.p.d.s.pump.2"
    await graph.publish(event(pump, a=1), event(gone, a=1))
    bucket = await graph.js.key_value("ENTITY_STATES")
    watcher = await bucket.watch(gone)
    await graph("delete", id=gone)
    while (update := await watcher.updates(30)) is None or update.operation != "DEL":
        pass
    await watcher.stop()
    # The delete marks that the purge spares must not make up for the states that it takes.
    for spared in (f"{org}.p.d.s.valve.{number}" for number in range(3)):
        await graph.publish(event(spared, a=1))
        await graph("delete", id=spared)
    for harm in (
        lambda: graph.js.delete_key_value("ENTITY_STATES"),
        lambda: bucket.put(pump, b"{}"),
        lambda: graph.js.purge_stream("KV_ENTITY_STATES", subject=f"$KV.ENTITY_STATES.{org}.p.d.s.pump.*"),
    ):
        await harm()
        await eventually(lambda: holds(pump))
        await graph.client.until_idle()
    assert await graph.in_bucket(gone) is None


async def test_the_metrics_count_events_triples_and_errors(graph_engine, graph, org):
    async def counts():
        headers = {"Authorization": f"Bearer {graph_engine.token}"}
        async with aiohttp.request("GET", f"{graph_engine.url}/metrics", headers=headers) as response:
            samples = [
                each for family in text_string_to_metric_families(await response.text()) for each in family.samples
            ]
        names = ("entities_processed_total", "triples_added_total", "errors_total", "processing_duration_seconds_count")
        return [sum(each.value for each in samples if each.name == f"graph_ingest_{name}") for name in names]

    await graph.publish(event(f"{org}.p.d.s.t.0", a=1))
    before = await counts()
    await graph.publish(event(f"{org}.p.d.s.t.1", a=1, b=[1, 2]), event(f"{org}.p.d.s.t.1", a=1, c=1), event(org))
    assert [now - then for now, then in zip(await counts(), before, strict=True)] == [2, 4, 1, 3]
    parked = [each["parked"] for each in (await graph("failures"))["failures"] if each["id"] == org]
    assert await graph.client.call("e_system", action="discard", parked=parked) == {"count": 1}


async def test_a_stream_that_cannot_be_read_makes_the_subscription_unhealthy(graph):
    async def health():
        return (await graph.client.status()).details["graph"]["health"]["subscription"]

    async def named():
        return "taken.entity" in await health()

    await graph.js.add_stream(name="TAKEN", subjects=["taken.other"], retention="workqueue")
    await graph.js.add_consumer("TAKEN", durable_name="theirs", ack_policy="explicit")
    await graph.js.update_stream(name="TAKEN", subjects=["taken.>"], retention="workqueue")
    await eventually(named)
    await graph.js.delete_stream("TAKEN")
    await graph.listening()
