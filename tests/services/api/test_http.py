import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from millpond_services.api.openapi import document
from millpond_services.api.operations import OPERATIONS
from tests.support.engines import Engine, profile


@pytest.fixture
async def http(engine):
    async with aiohttp.ClientSession(engine.url, headers={"Authorization": f"Bearer {engine.token}"}) as session:
        yield session


@contextlib.asynccontextmanager
async def listening(http, headers=None, **query):
    async def events():
        while frame := (await response.content.readuntil(b"\n\n")).decode():
            fields = dict(line.split(": ", 1) for line in frame.strip("\n").split("\n"))
            if "data" in fields:
                yield fields | {"data": json.loads(fields["data"])}

    async with http.get("/api/v2/events", params=query, headers=headers) as response:
        assert (response.status, response.content_type) == (200, "text/event-stream")
        async with contextlib.aclosing(events()) as stream:
            yield stream


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("POST", "/api/v2/gather", b'{"query": "x", "colour": 1}', 400, "invalid"),
        ("POST", "/api/v2/gather", b"\xff{", 400, "invalid"),
        ("POST", "/api/v2/audit", b'{"sr_id": "sr_%s"}' % (b"0" * 32), 404, "not_found"),
        ("POST", "/api/v2/nothing", b"{}", 404, "not_found"),
        ("GET", "/api/v2/gather", None, 405, "invalid"),
        ("POST", "/api/v2/ingest", json.dumps({"records": [{}] * 1001}), 413, "too_large"),
        ("GET", "/api/v2/events?since_seq=soon", None, 400, "invalid"),
        ("GET", "/api/v2/events?lanes=a", None, 400, "invalid"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_refusal_has_the_status_of_its_code(http, method, path, body, status, code):
    async with http.request(method, path, data=body) as response:
        assert (response.status, (await response.json())["error"]["code"]) == (status, code)


async def test_http_and_nats_give_the_same_answers(engine, client, lane):
    async with engine.client(http=True) as over_http:
        written = await over_http.ingest("Through the other door.", lane=lane)
        assert await over_http.read(written.sr_id) == await client.read(written.sr_id)


async def test_a_new_capture_is_201_and_its_repeat_200(http, lane):
    for status in (201, 200):
        body = {"source_type": "note", "uri": "a.md", "payload": "A note", "lane": lane}
        async with http.post("/api/v2/capture", json=body) as response:
            assert response.status == status


async def test_the_document_has_every_operation_and_each_of_its_routes_wants_a_secret(engine, http):
    async with http.get("/openapi.json") as response:
        paths = (await response.json())["paths"]
    routes = [(method, path, each) for path, methods in paths.items() for method, each in methods.items()]
    assert {each["operationId"] for _, _, each in routes} > OPERATIONS.keys()
    for method, path, _ in [*routes, ("get", "/openapi.json", None)]:
        for headers in ({}, {"Authorization": "Bearer mpk_unknown"}):
            async with aiohttp.request(method, engine.url + path, headers=headers) as response:
                assert response.status == (200 if path == "/health" else 401), path
                assert response.ok or (await response.json())["error"]["code"] == "unauthorized", path


async def test_a_limited_listener_hears_its_lane_alone_until_its_key_is_revoked(http, client, lane):
    made = await client.call("e_key", action="create", lane=lane)
    bearer = {"Authorization": f"Bearer {made['key']}"}
    await client.ingest("Before listening", lane=lane)
    async with http.get("/api/v2/events", params={"lane": "default"}, headers=bearer) as response:
        assert response.status == 403
    async with listening(http, bearer) as events:
        await client.ingest("Someone else's", lane=f"{lane}-other")
        mine = await client.ingest("A secret", lane=lane)
        event = await anext(events)
        assert (event["data"]["sr_id"], event["data"]["lane"]) == (mine.sr_id, lane)
        assert (event["id"], event["event"]) == (str(event["data"]["seq"]), event["data"]["event_type"])
        assert "secret" not in str(event)
        await client.call("e_key", action="revoke", key=made["key"])
        await client.ingest("After", lane=lane)
        assert [each["data"]["error"]["code"] async for each in events] == ["unauthorized"]


async def test_a_listener_replays_and_resumes_without_a_gap_or_a_repeat(http, client, lane):
    lane += "\n\ndata: x"
    written = [each.sr_id for each in await client.ingest_many(["One", "Two", "Three"], lane=lane)]
    async with listening(http, lane=lane, since_seq=0) as events:
        first = await anext(events)
    async with listening(http, {"Last-Event-ID": first["id"]}, lane=lane, since_seq=0) as events:
        written += [(await client.ingest("Four", lane=lane)).sr_id]
        rest = [await anext(events) for _ in range(3)]
    assert [each["data"]["sr_id"] for each in [first, *rest]] == written


def safe_to_fuzz(whole):
    """Without the endless feed, or any action that would have the engine reach a made-up address or path."""
    schemas, paths = whole["components"]["schemas"], {}

    def reaches_out(choice):
        fields = schemas[choice["$ref"].rpartition("/")[2]]["properties"]
        return any(re.search("url|address|host|path|folder|file|destination", name) for name in fields)

    for path, methods in whole["paths"].items():
        if "post" in methods and path != "/api/v2/peer":
            choices = methods["post"]["requestBody"]["content"]["application/json"]["schema"]["oneOf"]
            choices[:] = [each for each in choices if not reaches_out(each)]
            paths |= {path: methods} if choices else {}
    return whole | {"paths": paths}


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_schemathesis_finds_no_server_error_and_no_schema_mismatch(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with Engine(tmp_path, profiles=profile("archive")) as engine:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            tmp_path / "openapi.json",
            "--url",
            engine.url,
        ]
        command += ["--header", f"Authorization: Bearer {engine.token}", "--checks", checks, "--seed", "1"]
        command += ["--phases", "fuzzing", "--max-examples", "60", "--suppress-health-check", "all"]
        (tmp_path / "openapi.json").write_text(json.dumps(safe_to_fuzz(document())))
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout + run.stderr
        assert engine.log_events("operation_crashed") == []
