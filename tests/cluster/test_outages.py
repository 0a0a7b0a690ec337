"""Services that start in any order, lose their broker, fall behind or are told to stop."""

import asyncio
import json
import threading

import pytest

from millpond.errors import TryAgain
from millpond_services.launcher.registry import SERVICES
from tests.support.clusters import PATIENCE, Cluster
from tests.support.engines import STORING, eventually, free_port, profile
from tests.support.entities import SENSORS, event
from tests.support.fake_plugins import FakePlugin, one_tag

pytestmark = pytest.mark.cluster


async def test_services_start_before_the_broker_and_outlast_its_outage(tmp_path):
    async with Cluster(tmp_path, brokers=1, profiles=profile("archive")) as cluster:
        broker, port = cluster.brokers[0], free_port()
        services = [
            cluster.add("api", "api", env={"MILLPOND_HTTP_PORT": str(port)}),
            cluster.add("components", *STORING, "archive", "graph-ingest", "scheduler", "sweep"),
        ]
        for service in services:
            service.start()
            await eventually(lambda service=service: "broker_unreachable" in service.log)
            assert await cluster.status_of(service.ready_url) == 503
            assert await cluster.status_of(service.ready_url.replace("ready", "live")) == 200
        await cluster.start(broker)
        await cluster.jetstream("STREAM.INFO.MILLPOND_INTAKE")
        async with cluster.nats() as connection:
            await connection.jetstream().publish("millpond.ingest", b'{"content": "Before any store."}')
        await cluster.start(cluster.add("store", "store"))
        await cluster.ready()
        async with cluster.client(f"http://127.0.0.1:{port}", retries=60) as client:
            await client.ingest("Before the outage.")
            broker.kill()
            for service in cluster.members.values():

                async def not_ready(service=service):
                    return await cluster.status_of(service.ready_url) != 200

                await eventually(not_ready)
            writing = asyncio.create_task(client.ingest("During the outage."))
            await asyncio.sleep(3)
            broker.start()
            await writing
            await cluster.ready()
            status = await client.until_idle()
            assert (status.records, status.components["archive"].done) == (3, 3)


async def test_a_store_that_is_catching_up_takes_no_calls(tmp_path):
    async with Cluster(tmp_path, brokers=1, profiles=profile()) as cluster:
        cluster.add("first", "store", *STORING)
        await cluster.start()
        async with cluster.client(retries=0) as client, cluster.nats() as connection:
            await client.ingest_many(f"Entry {number} of the ledger." for number in range(20_000))
            answering = set()

            async def hear(message):
                answering.add(json.loads(message.data)["id"])

            async def call_the_roll():
                await connection.publish("$SRV.PING.millpond", reply=inbox)

            await connection.subscribe(inbox := connection.new_inbox(), cb=hear)
            (late := cluster.add("late", "store")).start()
            catching_up = 0
            while True:
                await call_the_roll()
                assert await client.count() == 20_000
                heard = len(answering)
                if (status := await cluster.status_of(late.ready_url)) == 200:
                    break
                assert heard <= 1
                catching_up += status == 503
            assert catching_up

            async def both_answer():
                await call_the_roll()
                return len(answering) == 2

            await eventually(both_answer)


async def test_a_store_that_falls_behind_stands_aside_until_it_has_caught_up(tmp_path):
    async with Cluster(tmp_path, brokers=1, profiles=profile()) as cluster:
        first, second = cluster.add("first", "store"), cluster.add("second", "store")
        cluster.add("components", *STORING)
        await cluster.start()
        second.freeze()
        async with cluster.client(timeout=20, retries=60) as client:
            async with cluster.nats() as connection:
                for start in range(0, 30_000, 1000):
                    records = [{"content": f"Entry {start + number} of the ledger."} for number in range(1000)]
                    await connection.jetstream().publish("millpond.ingest", json.dumps({"records": records}).encode())
            await client.until_idle()
            await asyncio.sleep(3)  # A store is behind only once the entries that it lacks are old.
            second.thaw()
            await eventually(lambda: "store_standing_aside" in second.log)
            await cluster.ready()
            first.kill()
            assert await client.count() == 30_000


@pytest.fixture
def plugin():
    """It answers nothing until its `release` is set."""

    def held(request):
        fake.release.wait(PATIENCE)
        return one_tag(request)

    with FakePlugin(held) as fake:
        fake.release = threading.Event()
        fake.conf = {"profiles": profile("plugin_slow"), "plugins": {"plugins": {"slow": fake.entry(timeout=PATIENCE)}}}
        yield fake
        fake.release.set()


async def terminate_with_work_in_hand(member, plugin):
    await eventually(lambda: plugin.requests)
    member.process.terminate()
    await asyncio.sleep(0.3)  # Nothing outside the process shows that the signal has been handled.
    plugin.release.set()
    assert await member.stop() == 0


async def test_sigterm_lets_a_component_finish_its_batch(tmp_path, plugin):
    async with Cluster(tmp_path, brokers=1, **plugin.conf) as cluster:
        cluster.add("store", "store", *STORING)
        component = cluster.add("component", "plugin_slow")
        await cluster.start()
        async with cluster.client() as client:
            written = await client.ingest("In hand when the signal came.")
            await terminate_with_work_in_hand(component, plugin)
            assert (await client.inspect(written.sr_id)).components["plugin_slow"] == "done"


@pytest.mark.parametrize("http", [False, True])
async def test_sigterm_answers_a_call_that_needs_the_rest_of_its_process(tmp_path, plugin, http):
    async with Cluster(tmp_path, brokers=1, **plugin.conf) as cluster:
        port = free_port()
        whole = cluster.add("whole", "store", "api", *STORING, "plugin_slow", env={"MILLPOND_HTTP_PORT": str(port)})
        await cluster.start()
        async with cluster.client(f"http://127.0.0.1:{port}" if http else None, retries=0, timeout=30) as client:
            writing = asyncio.create_task(client.ingest("In hand when the signal came.", wait="searchable"))
            await terminate_with_work_in_hand(whole, plugin)
            assert not (await writing).degraded


async def test_http_waits_for_a_slow_store_and_not_for_a_frozen_one(tmp_path, plugin):
    async with Cluster(tmp_path, brokers=1, **plugin.conf) as cluster:
        port = free_port()
        store = cluster.add("store", "store")
        cluster.add("rest", "api", *STORING, "plugin_slow", env={"MILLPOND_HTTP_PORT": str(port)})
        await cluster.start()
        async with cluster.client(f"http://127.0.0.1:{port}", retries=0, timeout=60) as client:
            writing = asyncio.create_task(client.ingest("Slow to tag.", wait="searchable"))
            await asyncio.wait([writing], timeout=12)
            assert not writing.done()
            store.freeze()
            with pytest.raises(TryAgain, match="the store has not answered"):
                await writing


async def test_idle_services_append_nothing_to_an_outside_broker(tmp_path):
    async def ends():
        listed = (await cluster.jetstream("STREAM.LIST"))["streams"]
        return {each["config"]["name"]: each["state"]["last_seq"] for each in listed}

    async def stays_quiet():
        before = await ends()
        await asyncio.sleep(5)
        return await ends() == before

    async with Cluster(tmp_path, brokers=1, profiles=profile("archive")) as cluster:
        others = [name for name in SERVICES if name != "gate"]
        cluster.add("whole", *others, *STORING, "archive", env={"MILLPOND_HTTP_PORT": str(free_port())})
        await cluster.start()
        async with cluster.client() as client, cluster.nats() as connection:
            await client.ingest("The only record.")
            await connection.request(SENSORS, event("o.p.d.s.t.1", level=1), 30)
            await client.until_idle()
        await eventually(stays_quiet, 30)
