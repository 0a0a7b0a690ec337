import contextlib
import json
import subprocess
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import aiohttp
import httpx2
import jsonschema
import mcp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.client.streamable_http import streamable_http_client

from millpond_services.api.call import OWNER
from millpond_services.api.mcp import replies
from millpond_services.api.mcp.arguments import conform
from millpond_services.api.mcp.offer import Offer
from millpond_services.api.operations import OPERATIONS
from millpond_services.api.schemas import request_schema
from tests.support.engines import MILLPOND, free_port


@contextlib.asynccontextmanager
async def over_http(engine, token=None, mode="auto", **switches):
    headers = {"Authorization": f"Bearer {token or engine.token}"}
    url = f"{engine.url}/mcp?{urlencode(switches, doseq=True)}"
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        mcp.Client(streamable_http_client(url, http_client=http), mode=mode) as session,
    ):
        yield session


def over_stdio(engine, *options, env=None):
    env = engine.env | (env or {"MILLPOND_NATS_URL": engine.nats_url})
    return mcp.Client(mcp.StdioServerParameters(command=MILLPOND, args=["mcp", *options], env=env))


async def call(session, tool, **arguments):
    result = await session.call_tool(tool, arguments)
    reply = json.loads(result.content[0].text)
    assert result.is_error == ("error" in reply)
    assert len(result.content[0].text.encode()) <= replies.REPLY_BYTES
    return reply


async def offered(session):
    return {tool.name: tool for tool in (await session.list_tools()).tools}


@pytest.mark.parametrize("transport", ["stdio", "http", "legacy http"])
async def test_the_sdk_client_remembers_and_recalls_within_its_lane(engine, client, lane, transport):
    theirs = await client.ingest("The spare key is under the flowerpot", lane=f"{lane}-other")
    mode = "legacy" if "legacy" in transport else "auto"
    opened = over_stdio(engine, "--lane", lane) if transport == "stdio" else over_http(engine, mode=mode, lane=lane)
    async with opened as session:
        tools = await offered(session)
        assert tools["e_gather"].annotations.read_only_hint
        assert not tools["e_ingest"].annotations.read_only_hint
        assert "lane" not in tools["e_ingest"].input_schema["properties"]
        for spelling in (["topic:keys"], "topic:keys", '["topic:keys"]'):
            written = await call(session, "e_ingest", content="The spare key is with Noor", properties=spelling)
            found = await call(session, "e_gather", query="spare key", match=spelling, page_size="5")
            assert written["sr_id"] in [each["sr_id"] for each in found["srs"]]
        for spelling in ([written["sr_id"]], written["sr_id"], json.dumps([written["sr_id"]])):
            (record,) = (await call(session, "e_read", sr_ids=spelling))["srs"]
            assert (record["lane"], record["properties"]) == (lane, ["topic:keys"])
        assert (await call(session, "e_read", sr_ids=theirs.sr_id))["not_found"] == [theirs.sr_id]
        assert (await call(session, "e_gather", query="key", lane=f"{lane}-other"))["error"]["code"] == "forbidden"
        assert "colour" in (await call(session, "e_gather", query="key", colour="red"))["error"]["message"]


async def test_a_record_is_dated_now_in_the_engines_zone_unless_told_otherwise(engine, client, lane):
    records = [{"content": "Dentist tomorrow", "key": "a"}, {"content": "Old", "occurred_at": "2020-01-01T00:00:00Z"}]
    async with over_http(engine, lane=lane) as session:
        results = (await call(session, "e_ingest", records=json.dumps(records)))["results"]
        await client.ingest("Said long ago", key="b", lane=lane, occurred_at="2021-01-01T00:00:00Z")
        assert (await call(session, "e_ingest", content="Said long ago", key="b"))["status"] == "unchanged"
    new, old = (await client.read(*(each["sr_id"] for each in results))).srs
    assert abs(datetime.fromisoformat(new.occurred_at) - datetime.now(UTC)) < timedelta(minutes=10)
    assert new.occurred_at[-6:] in ("-07:00", "-08:00")
    assert old.occurred_at.startswith("2020-01-01")


@pytest.mark.parametrize("switches", [{}, {"read_only": "true"}])
async def test_what_deletes_or_administers_is_neither_listed_nor_run(engine, lane, switches):
    async with over_http(engine, **switches) as session:
        tools = await offered(session)
        for name, operation in OPERATIONS.items():
            for action in operation.actions:
                if action.destructive or action.access == "admin" or (switches and action.access == "write"):
                    assert (
                        name not in tools or action.name not in tools[name].input_schema["properties"]["action"]["enum"]
                    )
                    assert (await call(session, name, action=action.name, lane=lane))["error"]["code"] == "forbidden"
        assert not any(tool.annotations.destructive_hint for tool in tools.values())


async def test_a_capture_or_a_record_is_deleted_only_when_that_was_asked_for(engine, client, lane):
    note = {"source_type": "note", "uri": "a.md"}
    await client.capture(**note, payload="A note", lane=lane, wait="stored")
    record = await client.ingest("A record", lane=lane)
    async with over_http(engine, lane=lane) as session:
        for arguments in (note | {"deleted": "true"}, {"captures": json.dumps([note | {"deleted": True}])}):
            assert (await call(session, "e_capture", **arguments))["error"]["code"] == "forbidden"
    assert await client.count(lane=lane) == 2
    async with over_http(engine, lane=lane, allow_delete="true") as session:
        assert (await call(session, "e_system", action="erase", sr_ids=record.sr_id))["error"]["code"] == "forbidden"
        await call(session, "e_capture", **note, deleted=True, wait="stored")
        assert await call(session, "e_system", action="delete", sr_ids=record.sr_id) == {"count": 1}
    assert await client.count(lane=lane) == 0


async def test_administration_is_offered_when_asked_for_but_never_beyond_the_key(engine, client, lane):
    async with over_http(engine, allow_admin="true", allow_delete="true") as session:
        assert (await offered(session))["e_key"].annotations.destructive_hint
        made = await call(session, "e_key", action="create", lanes=lane)
    async with over_http(engine, made["key"], allow_admin="true") as session:
        assert all(tool.annotations.read_only_hint for tool in (await offered(session)).values())
        assert (await call(session, "e_ingest", content="No"))["error"]["code"] == "forbidden"
    await client.call("e_key", action="revoke", key=made["key"])
    for token, query, status in [(made["key"], "", 401), ("", "", 401), (engine.token, "?readonly=1", 400)]:
        headers = {"Authorization": f"Bearer {token}"}
        async with aiohttp.request("POST", f"{engine.url}/mcp{query}", json={}, headers=headers) as response:
            assert response.status == status


async def test_a_long_record_and_a_long_list_come_in_parts_that_miss_nothing(engine, client, lane):
    text = "".join(f"{number} 水車\n" for number in range(8000))
    long = await client.ingest(text, lane=lane)
    many = await client.ingest_many([{"content": "Note", "properties": [f"p:{'x' * 2000}"]}] * 40, lane=f"{lane}-2")
    async with over_http(engine) as session:
        parts, offset = [], 0
        while offset is not None:
            (part,) = (await call(session, "e_read", sr_ids=long.sr_id, content_offset=offset))["srs"]
            parts.append(part["content"])
            offset = part.get("next_content_offset")
        assert len(parts) > 1
        assert "".join(parts) == text
        seen, page = [], {"next_cursor": None}
        while "next_cursor" in page:
            page = await call(session, "e_timeline", lane=f"{lane}-2", page_size=1000, cursor=page["next_cursor"])
            seen += [each["sr_id"] for each in page["srs"]]
        assert sorted(seen) == sorted(each.sr_id for each in many)


@pytest.mark.slow
async def test_stdio_with_a_limited_key_is_held_to_it(engine, client, lane):
    key = (await client.call("e_key", action="create", lane=lane))["key"]
    await client.ingest("A heron", lane=lane)
    async with over_stdio(engine, env={"MILLPOND_URL": engine.url, "MILLPOND_TOKEN": key}) as session:
        assert "e_ingest" not in await offered(session)
        assert await call(session, "e_gather", action="count") == {"total": 1}
        await client.call("e_key", action="revoke", key=key)
        assert (await call(session, "e_gather", action="count"))["error"]["code"] == "unauthorized"


@pytest.mark.slow
def test_stdout_holds_only_the_protocol_even_with_no_engine(engine):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    env = engine.env | {"MILLPOND_NATS_URL": f"nats://127.0.0.1:{free_port()}", "MILLPOND_LOG_LEVEL": "debug"}
    with subprocess.Popen(
        [MILLPOND, "mcp"], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def send(method, **more):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **more}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in more else None

        assert send("initialize", id=1, params=hello)["serverInfo"]["name"] == "millpond"
        send("notifications/initialized")
        assert send("tools/list", id=2)["tools"]
        refused = send("tools/call", id=3, params={"name": "e_gather", "arguments": {"query": "x"}})
        assert refused["isError"]
        assert "millpond serve" in refused["content"][0]["text"]
        assert server.communicate()[0] == ""
    assert server.returncode == 0


def test_null_is_no_argument_except_where_it_is_a_value():
    request = request_schema(OPERATIONS["e_entity"].action("remove_triples"))
    triple = {"predicate": "p", "object": None}
    assert conform({"triples": triple | {"source": None}, "id": None}, request) == {"triples": [triple]}


def test_every_operation_makes_a_valid_tool_and_the_default_ones_are_short():
    for operation in OPERATIONS.values():
        schema = Offer(allow_admin=True, allow_delete=True).tool(operation, OWNER)["inputSchema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        assert "$ref" not in json.dumps(schema)
    assert replies.size_of([Offer().tool(operation, OWNER) for operation in OPERATIONS.values()]) < 24_000


@given(st.lists(st.text()))
def test_a_list_of_texts_is_the_same_as_json_text_and_a_text_is_never_split(items):
    schema = {"type": "array", "items": {"type": "string"}}
    assert conform(json.dumps(items), schema) == conform(items, schema) == items
    assert conform("a:" + ",".join(items), schema) == ["a:" + ",".join(items)]
