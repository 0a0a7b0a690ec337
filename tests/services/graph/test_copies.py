import asyncio
import json

import nats
import pytest

from tests.support.brokers import bare_broker
from tests.support.engines import Engine, eventually, profile
from tests.support.entities import SENSORS, Graph, event, triples, values_of

pytestmark = pytest.mark.slow


async def test_three_copies_with_kills_keep_order_and_the_bucket_never_goes_back(tmp_path):
    ids, rounds = [f"o.p.d.s.t.{n}" for n in range(20)], 150
    with Engine(tmp_path, profiles=profile("archive")) as engine:
        copies = [engine.run_service("graph-ingest") for _ in range(2)]
        async with Graph.of(engine) as graph:
            await graph.publish(event(ids[0], n=-1))
            durable = (await graph.client.status()).details["graph"]["ports"][1]["streams"][0]

            async def all_pull():
                return (await graph.js.consumers_info(durable))[0].num_waiting >= 3

            await eventually(all_pull)
            seen = {entity: [] for entity in ids}

            async def watch(watcher):
                async for entry in watcher:
                    if entry:
                        seen[entry.key].append(json.loads(entry.value)["version"])

            watching = asyncio.create_task(watch(await (await graph.js.key_value("ENTITY_STATES")).watchall()))
            for n in range(rounds):
                await asyncio.gather(*(graph.js.publish(SENSORS, event(each, n=n, **{f"p{n}": n})) for each in ids))
                await asyncio.sleep(0.01)
                if n == 70:
                    copies[0].kill()
                if n == 110:
                    engine.children()["back"].kill()
            await graph.client.until_idle()
            for entity in ids:
                state = await graph.state(entity)
                assert values_of(state) == {"n": [rounds - 1]} | {f"p{n}": [n] for n in range(rounds)}
                assert await graph.in_bucket(entity) == state
                await eventually(lambda entity=entity, state=state: seen[entity][-1:] == [state["version"]])
                assert seen[entity] == sorted(set(seen[entity]))
            watching.cancel()


async def test_entities_outlive_a_restart_and_follow_a_changed_setting(tmp_path):
    pump = "o.p.d.s.pump.1"
    engine = Engine(tmp_path, profiles=profile("archive"))
    with engine:
        async with Graph.of(engine) as graph:
            await graph.publish(event(pump, a=1))
            assert (await graph.state(pump))["triples"] == triples(a=1)
    engine.configure(settings={"graph": {"enable_hierarchy": True, "enable_type_siblings": False}})
    with engine:
        async with Graph.of(engine) as graph:
            await graph.publish(event("o.p.d.s.pump.2", a=1))
            await eventually(lambda: graph.in_bucket("o.p.d.s.pump.group"))
            found = (await graph("neighbors", id=pump))["neighbors"]
            assert [each["kind"] for each in found] == ["container"] * 3


async def test_a_stream_that_was_filled_before_the_engine_started_is_read_from_its_start(tmp_path):
    with bare_broker(tmp_path) as url:
        connection = await nats.connect(url)
        js = connection.jetstream(timeout=30)
        await js.add_stream(name="SENSOR", subjects=["sensor.>"])
        for n in range(50):
            await js.publish(SENSORS, event("o.p.d.s.t.1", n=n))
        await connection.close()
        engine = Engine(tmp_path, arguments=["--nats-url", url], profiles=profile())
        engine.nats_url = url
        with engine:
            async with Graph.of(engine) as graph:
                assert (await graph.client.until_idle()).details["graph"]["ports"][1]["streams"] == ["SENSOR"]
                assert values_of(await graph.in_bucket("o.p.d.s.t.1")) == {"n": [49]}


async def test_what_was_acknowledged_outlives_the_broker_being_killed(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        async with Graph.of(engine) as graph:
            await graph.publish(event("o.p.d.s.t.0", n=0))
            await asyncio.gather(*(graph.js.publish(SENSORS, event(f"o.p.d.s.t.{n}", n=n)) for n in range(2000)))
            engine.children()["broker"].kill()
        await eventually(lambda: engine.log_events("process_died"))
        engine.wait_ready()
        async with Graph.of(engine) as graph:
            assert (await graph.client.until_idle()).details["graph"]["entities"] == 2000
            assert (await graph.js.stream_info("KV_ENTITY_STATES")).state.messages == 2000
