import asyncio
import base64
import hmac
import json

import pytest
import yaml
from aiohttp import web

from tests.support.captures import light_engine, web_server
from tests.support.engines import eventually


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with light_engine(tmp_path_factory.mktemp("sinks")) as running:
        yield running


async def test_webhooks_are_signed_in_order_retried_and_resumed(engine, client, lane):
    posts, refusals = {"/json": [], "/slack": []}, [503, 503]

    async def receive(request):
        if request.path == "/json" and refusals:
            return web.Response(status=refusals.pop())
        posts[request.path].append((request.headers, await request.read()))
        return web.Response()

    async with web_server(receive) as site:
        signed = {"type": "webhook", "lane": lane, "url": f"{site}/json", "secret_env": "HOOK"}
        slack = {"type": "webhook", "lane": lane, "url_env": "SLACK", "format": "slack", "include_content": True}
        engine.configure(sources={"sinks": {"signed": signed, "slack": slack | {"events": ["sr_ingested"]}}})
        secrets = {"HOOK": "reeds", "SLACK": f"{site}/slack"}
        sinks = engine.run_service("sinks", env=secrets)
        await client.ingest("not this lane", lane=f"{lane}-other")
        first = await client.ingest("<!channel> & all", lane=lane)
        second = await client.ingest("second", lane=lane)
        await eventually(lambda: len(posts["/json"]) == len(posts["/slack"]) == 2)
        sinks.terminate()
        await asyncio.to_thread(sinks.wait)
        await client.delete(second.sr_id)
        sinks = engine.run_service("sinks", env=secrets)
        await eventually(lambda: b"sr_deleted" in posts["/json"][-1][1])
        sinks.terminate()
        await asyncio.to_thread(sinks.wait)

    for headers, body in posts["/json"]:
        text = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(b"reeds", text, "sha256")).decode()
        assert b"channel" not in body
    events = {headers["webhook-id"]: json.loads(body) for headers, body in posts["/json"]}.values()
    expected = [("sr_ingested", first.sr_id), ("sr_ingested", second.sr_id), ("sr_deleted", second.sr_id)]
    assert [(each["event_type"], each["sr_id"]) for each in events] == expected
    assert json.loads(posts["/slack"][0][1])["text"].endswith("&lt;!channel&gt; &amp; all")


async def test_a_mirror_starts_from_the_lane_and_follows_it(engine, client, lane, tmp_path):
    (tmp_path / "mine.md").write_text("left alone")
    key = "../up\n---\nsr_id: forged"
    old = await client.ingest("before the mirror", lane=lane, key=key)
    engine.configure(sources={"sinks": {"mirror": {"type": "markdown", "lane": lane, "path": str(tmp_path)}}})
    engine.run_service("sinks")
    file = tmp_path / f"{old.sr_id}.md"
    await eventually(file.exists)
    _, front, body = f"\n{file.read_text()}".split("\n---\n")
    assert (yaml.safe_load(front)["key"], body.strip()) == (key, "before the mirror")

    new = await client.ingest("fresh", lane=lane)
    await client.update(new.sr_id, content="edited")
    await client.delete(old.sr_id)
    await eventually(lambda: {each.name for each in tmp_path.glob("*.md")} == {"mine.md", f"{new.sr_id}.md"})
    await eventually(lambda: "edited" in (tmp_path / f"{new.sr_id}.md").read_text())
