"""The manifests' containers as local processes, used as a client of the broker and of the API would."""

import asyncio
import contextlib
import json
import random
import subprocess
import urllib.error
import urllib.parse

import nats
import pytest
import yaml
from nats.js.api import ConsumerConfig
from nats.js.errors import APIError

from millpond.client import Client
from millpond.errors import MillpondError
from tests.support.asking import status_and_text
from tests.support.engines import eventually, free_port, ignore
from tests.support.entities import SENSORS, event
from tests.support.manifests import TOOLS, alert_rules, dashboard_queries, new_secrets, of_kind
from tests.support.pods import Pods, compose_pods, kubernetes_pods, object_store

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(600)]

SECRETS = new_secrets()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with object_store(tmp_path_factory.mktemp("s3")) as server:
        yield server


async def start_brokers_last(pods):
    others = [name for name in pods.pods if name != "nats-0"]
    for name in others:
        pods.start(name)
    await pods.until("liveness", others)
    assert not any(pods.passes(name, "readiness") for name in others if "MILLPOND_NATS_URL" in pods.pods[name].env)
    pods.start("nats-0")


async def start_shuffled(pods):
    for name in random.Random(1).sample(list(pods.pods), len(pods.pods)):
        pods.start(name)
        await asyncio.sleep(0.2)


@pytest.fixture(scope="module", params=["compose", "small", "ha"])
def pods(request, tmp_path_factory):
    kind = request.param
    if kind == "compose":
        wanted = compose_pods(SECRETS)
    else:
        wanted = kubernetes_pods(kind, {"millpond": SECRETS, "millpond-s3": request.getfixturevalue("s3").env})
    with Pods(tmp_path_factory.mktemp(kind), wanted, f"memory/{kind}") as running:
        running.kind = kind
        asyncio.run(start_brokers_last(running) if kind == "small" else start_shuffled(running))
        for probe in ("startup", "readiness", "liveness"):
            asyncio.run(running.until(probe))
        yield running


@contextlib.asynccontextmanager
async def connected(pods, user):
    """To the last broker, so that on a cluster it crosses a route: the services start with the first."""
    errors = []

    async def note(error):
        errors.append(str(error))

    address = [pod.address for name, pod in pods.pods.items() if name.startswith("nats")][-1]
    password = SECRETS[f"{user.upper()}_PASSWORD"]
    inbox = "millpond.inbox" if user == "services" else "_INBOX"
    nc = await nats.connect(f"nats://{address}:4222", user=user, password=password, error_cb=note, inbox_prefix=inbox)
    nc.errors = errors
    try:
        yield nc
    finally:
        await nc.close()


def client_of(pods):
    return Client(f"nats://clients:{SECRETS['CLIENTS_PASSWORD']}@{pods.hosts['nats']}:4222")


async def test_records_and_captures_go_through_the_whole_pipeline(pods, request):
    api = f"http://{pods.hosts.get('api') or pods.hosts['front']}:8765"
    async with Client(api, token=SECRETS["MILLPOND_TOKEN"]) as http, client_of(pods) as client:
        written = await http.ingest("The geese left the pond on 5 October 2026.", wait="searchable")
        await http.call("e_capture", source_type="note", uri="a.md", payload="# Invoices\nPay the plumber.")
        await http.until_idle()
        found = await client.find("when did the birds migrate?")
        assert (found.srs[0].sr_id, found.degraded or None) == (written.sr_id, None)
        assert "plumber" in (await client.find("plumber")).srs[0].excerpt
        seen = await client.inspect(written.sr_id)
        assert set(seen.components.values()) == {"done"}
        assert "goose" in seen.tags
        assert seen.spans[0].start == "2026-10-05"
        if pods.kind != "compose":
            assert request.getfixturevalue("s3").objects(f"{pods.kind}/millpond/archive")
        erased = await client.call("e_system", action="erase", sr_ids=[written.sr_id], wait=True)
        assert erased["count"] == 1
    async with connected(pods, "services") as nc:
        made = await nc.jsm().streams_info()
        assert {each.config.num_replicas for each in made} == {3 if pods.kind == "ha" else 1}
        for scaled in of_kind("full", "ScaledObject").values():
            [trigger] = (each["metadata"] for each in scaled["spec"]["triggers"])
            assert await nc.jsm().consumer_info(trigger["stream"], trigger["consumer"])


async def test_a_client_publishes_and_follows_the_feed_and_the_entities(pods):
    async with connected(pods, "clients") as nc, client_of(pods) as client:
        js = nc.jetstream(timeout=30)
        live = await nc.subscribe("millpond.events.>")
        pushed = await js.subscribe("millpond.events.>", ordered_consumer=True)
        pulled = await js.pull_subscribe("millpond.events.>", "mine")
        bucket = await js.key_value("ENTITY_STATES")
        watcher = await bucket.watchall()
        assert await watcher.updates(30) is None

        assert (await js.publish("millpond.ingest", b'{"content": "Published", "key": "p"}')).seq
        [record] = await eventually(lambda: read_key(client, "p"))
        for subscription in (live, pushed):
            while record.sr_id.encode() not in (await subscription.next_msg(30)).data:
                pass
        [message] = await pulled.fetch(1, timeout=30)
        assert message.subject.startswith("millpond.events.")
        await message.ack_sync(30)
        await js.delete_consumer("MILLPOND_EVENTS", "mine")

        await js.publish(SENSORS, event("acme.ops.plant.line.sensor.one", p=1))
        assert (await watcher.updates(30)).key.endswith(".one")
        assert json.loads((await bucket.get("acme.ops.plant.line.sensor.one")).value)["triples"]
        assert json.loads((await nc.request("$SRV.PING.millpond", timeout=30)).data)["name"] == "millpond"
        assert not nc.errors


async def read_key(client, key):
    return (await client.read(keys=[key])).srs


async def test_nothing_of_a_clients_reaches_the_log_or_a_services_inbox(pods):
    async with connected(pods, "services") as inside, connected(pods, "clients") as nc, client_of(pods) as client:
        with pytest.raises(nats.errors.NoRespondersError):
            await nc.request("$JS.API.CONSUMER.MSG.NEXT.MILLPOND_INTAKE.validate", b"1", 30)
        # Stands for any subject of the engine's: a literal subscription is what a consumer needs to deliver to one.
        guarded = "millpond.inbox.guarded"
        overheard, arrived = [await nc.subscribe(each) for each in ("_INBOX.>", "millpond.inbox.>")], []

        async def note(message):
            arrived.append(message)

        for subject in (guarded, "millpond.log"):
            await inside.subscribe(subject, cb=note)
        await inside.flush()
        js = nc.jetstream(timeout=30)
        await js.add_consumer("MILLPOND_EVENTS", durable_name="bounce")
        for target in (guarded, "millpond.log"):
            await nc.publish(target, b"{}")
            await nc.publish("millpond.api.e_system", b'{"action": "status"}', target)
            await nc.publish("millpond.ingest", b'{"content": "Bounced"}', target)
            await nc.publish(SENSORS, event("acme.ops.plant.line.sensor.two", p=1), target)
            await nc.publish("$JS.API.STREAM.INFO.MILLPOND_EVENTS", b"", target)
            await nc.publish("$JS.API.CONSUMER.MSG.NEXT.MILLPOND_EVENTS.bounce", b"1", target)
            await nc.publish("$JS.API.DIRECT.GET.KV_ENTITY_STATES", b'{"seq": 1}', target)
            with pytest.raises(APIError, match="must be under _INBOX"):
                await js.add_consumer("MILLPOND_EVENTS", ConsumerConfig(deliver_subject=target))
        for call in (js.get_msg("MILLPOND_LOG", 1), js.purge_stream("MILLPOND_EVENTS"), js.add_stream(name="MINE")):
            with pytest.raises(APIError, match="clients may only read"):
                await call
        await nc.subscribe("millpond.log")
        await eventually(lambda: len(nc.errors) == 3)
        assert all("permissions violation" in error for error in nc.errors)

        # Traffic among the services, on behalf of a caller in their own account.
        reply = await inside.request("millpond.api.e_ingest", b'{"content": "Private", "key": "zq4471"}', 60)
        assert b"created" in reply.data
        await eventually(lambda: read_key(client, "zq4471"))
        await client.until_idle()
        # Log entries are MessagePack arrays of four; all that a client could have caused is JSON.
        assert {(each.subject, each.data[:1]) for each in arrived} == {("millpond.log", b"\x94")}
        heard = [await each.next_msg() for each in overheard for _ in range(each.pending_msgs)]
        assert heard
        assert all(each.data[:1] in (b"{", b"") and each.data != reply.data for each in heard)


async def test_the_broker_takes_no_one_without_a_password(pods):
    for options in ({}, {"user": "services", "password": SECRETS["CLIENTS_PASSWORD"]}):
        nc = nats.NATS()
        with pytest.raises(nats.errors.Error, match="Authorization"):
            await nc.connect(f"nats://{pods.hosts['nats']}:4222", allow_reconnect=False, error_cb=ignore, **options)
        await nc.close()


async def test_prometheus_runs_the_alerts_and_the_dashboard(pods, tmp_path):
    targets = [f"{pod.address}:9464" for pod in pods.pods.values() if pod.command[0] == "millpond"]
    scrape = {"job_name": "millpond", "static_configs": [{"targets": targets}]}
    every = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(alert_rules()))
    conf = {"global": every, "rule_files": ["rules.yaml"], "scrape_configs": [scrape]}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(conf))
    address = f"127.0.0.1:{free_port()}"

    def ask(route, **query):
        url = f"http://{address}/api/v1/{route}?{urllib.parse.urlencode(query)}"
        with contextlib.suppress(urllib.error.URLError):
            status, text = status_and_text(url, timeout=30)
            if status == 200:
                return json.loads(text)["data"]
        return {}

    def states():
        groups = ask("rules").get("groups", ())
        return {(rule["health"], rule["state"]) for group in groups for rule in group["rules"]}

    async with client_of(pods) as client:
        with pytest.raises(MillpondError, match="content"):
            await client.call("e_ingest")
    with subprocess.Popen(
        [TOOLS / "prometheus", f"--web.listen-address={address}"], cwd=tmp_path, stderr=subprocess.DEVNULL
    ) as prometheus:
        try:
            await eventually(lambda: states() == {("ok", "inactive")})
            for query in dashboard_queries():
                await eventually(lambda query=query: ask("query", query=query).get("result"))
        finally:
            prometheus.kill()


async def test_sigterm_ends_every_process_cleanly(pods):
    ours = {name: pod.process for name, pod in pods.pods.items() if pod.command[0] == "millpond"}
    for process in ours.values():
        process.terminate()
    for name, process in ours.items():
        assert process.wait(60) == 0, pods.log(name)
        assert not any(secret in pods.log(name) for secret in SECRETS.values())
