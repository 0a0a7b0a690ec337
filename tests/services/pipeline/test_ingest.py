import hashlib
import json
import re

import pytest

from millpond import limits
from millpond.errors import MillpondError
from millpond.wire.common import Span
from tests.support.engines import Engine, eventually, profile

ACME = "The Acme renewal was signed on 2026-10-05."


async def request(engine, operation, body):
    async with engine.nats() as connection:
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return json.loads((await connection.request(f"millpond.api.{operation}", data, 60)).data)


async def test_the_acme_renewal(client, lane):
    earlier = await client.ingest("The office opened on 1 March 2026.", lane=lane, wait="searchable")
    written = await client.ingest(ACME, properties=["org:Acme", "topic:renewal"], lane=lane, wait="searchable")
    assert re.fullmatch("sr_[0-9a-f]{32}", written.sr_id)
    assert (written.status, written.version, written.degraded) == ("created", 0, [])
    assert written.content_hash == hashlib.sha256(ACME.encode()).hexdigest()

    [entry] = (await client.read(written.sr_id)).srs
    assert (entry.content, entry.properties) == (ACME, ["org:Acme", "topic:renewal"])
    listed = await client.call("e_property", action="list", sr_id=written.sr_id)
    assert listed["properties"] == ["org:Acme", "topic:renewal"]

    inspection = await client.inspect(written.sr_id)
    assert {"acme", "renewal", "sign"} <= set(inspection.tags)
    assert inspection.spans == [Span("2026-10-05", "2026-10-05", "2026-10-06", "day")]

    page = await client.timeline(lane=lane, order_by="content_time_asc")
    assert [each.sr_id for each in page.srs] == [earlier.sr_id, written.sr_id]
    assert page.srs[1].content_time.startswith("2026-10-05")
    trace = await client.call("e_audit", action="trace", sr_id=written.sr_id)
    assert [event["event_type"] for event in trace["events"]] == ["sr_ingested"]


async def test_each_component_is_a_durable_consumer_on_its_own_subject(engine, client, lane):
    written = await client.ingest("Pass every component.", lane=lane)

    async def finished():
        return set((await client.inspect(written.sr_id)).components.values()) == {"done"}

    await eventually(finished)
    async with engine.nats() as connection:
        manager = connection.jsm()
        consumers = [each for s in await manager.streams_info() for each in await manager.consumers_info(s.config.name)]
    subjects = {each.config.durable_name: each.config.filter_subject for each in consumers}
    components = list((await client.inspect(written.sr_id)).components)
    assert len(components) == len({subjects[name] for name in components}) == 7


async def test_a_key_names_one_record_through_its_versions(client, lane):
    first = await client.ingest("Tea at four.", key="plan", properties=["a:1", "b:2"], lane=lane)
    same = await client.ingest("Tea at four.", key="plan", properties=["b:2", "a:1"], lane=lane)
    changed = await client.ingest("Coffee at five.", key="plan", properties=["loose"], lane=lane)
    assert [(each.sr_id, each.status, each.version) for each in (same, changed)] == [
        (first.sr_id, "unchanged", 0),
        (first.sr_id, "updated", 1),
    ]
    read = await client.call("e_read", keys=["plan", "other"], lane=lane)
    assert [(each["content"], each["properties"]) for each in read["srs"]] == [("Coffee at five.", ["general:loose"])]
    assert read["not_found"] == ["other"]
    for term, total in [("tea", 0), ("a:1", 0), ("coffee", 1), ("general:LOOSE", 1)]:
        assert (await client.call("e_gather", action="count", match=[term], lane=lane))["total"] == total


async def test_a_request_id_makes_a_retry_safe(client, lane):
    first, again = [await client.ingest("Once only.", request_id="r1", lane=lane) for _ in range(2)]
    assert first == again
    with pytest.raises(MillpondError, match="request_id") as refused:
        await client.ingest("Something else.", request_id="r1", lane=lane)
    assert refused.value.code == "conflict"
    assert (await client.ingest("Once only.", lane=lane)).sr_id != first.sr_id


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        ({}, "invalid", "content"),
        ({"content": " \n"}, "invalid", "content"),
        ({"content": 5}, "invalid", "content"),
        ({"content": "é" * (limits.CONTENT_BYTES // 2 + 1)}, "too_large", "content"),
        ({"content": "x", "colour": "red"}, "invalid", "colour"),
        ({"content": "x", "properties": ["E_kind:x"]}, "invalid", "properties[0]"),
        ({"content": "x", "properties": [f"n:{n}" for n in range(257)]}, "too_large", "properties"),
        ({"content": "x", "lane": "é" * 101}, "invalid", "lane"),
        ({"content": "x", "occurred_at": "last week"}, "invalid", "occurred_at"),
        ({"content": "x", "wait": "forever"}, "invalid", "wait"),
        ({"content": "x", "supersedes": ["sr_" + "0" * 32]}, "not_found", "supersedes"),
        ({"content": "x", "records": []}, "invalid", "content"),
        ({"records": [{"content": "x"}] * 1001}, "too_large", "records"),
        ({"records": [{"content": "x" * limits.CONTENT_BYTES}] * 9}, "too_large", "request"),
        (b"{broken", "invalid", "JSON"),
        ({"content": "cut \ud83d"}, "invalid", "lone surrogate"),
        ({"contnt": "x"}, "invalid", "did you mean `content`"),
        ({"text": "x"}, "invalid", "use one of: action, content, key"),
        ({"content": "x", "wait": "all"}, "invalid", "use one of: searchable, stored"),
        ({"content": "x", "supersedes": ["7"]}, "invalid", "32 hex digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_bad_input_is_refused_by_name(engine, body, code, field):
    error = (await request(engine, "e_ingest", body))["error"]
    assert error["code"] == code
    assert field in error["message"]


def mixed(lane):
    contents = ["good one", "", "a \0 is kept", "half \ud800 a pair", "x" * (limits.CONTENT_BYTES + 1), "good two"]
    return {"records": [{"content": content, "lane": lane} for content in contents]}


async def test_a_bad_record_spoils_only_itself_in_a_call(engine, client, lane):
    results = (await request(engine, "e_ingest", mixed(lane)))["results"]
    outcomes = [each.get("status") or each["error"]["code"] for each in results]
    assert outcomes == ["created", "invalid", "created", "invalid", "too_large", "created"]
    assert (await client.read(results[2]["sr_id"])).srs[0].content == "a \0 is kept"


async def test_a_bad_published_event_is_parked_with_its_reason_and_holds_up_nothing(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        async with engine.nats() as connection, engine.client() as client:
            unknown = {"content": "secret", "supersedes": ["sr_" + "0" * 32]}
            for body in [
                b"{broken",
                b"\xff\xfe",
                *(json.dumps(b).encode() for b in (mixed("a"), unknown, {"content": "z"})),
            ]:
                await connection.jetstream().publish("millpond.ingest", body)
            status = await client.until_idle()
            assert (status.records, status.parked, status.failed) == (4, 6, 6)
            failures = (await client.call("e_system", action="failures"))["failures"]
            reasons = " | ".join(each["reason"] for each in failures)
            for expected in (
                "not valid JSON",
                "records[1]: `content` is blank",
                "records[3]",
                "records[4]",
                "supersedes",
            ):
                assert expected in reasons

            assert (await client.call("e_system", action="retry"))["count"] == 6
            assert (await client.until_idle()).parked == 6
            parked = [each["parked"] for each in (await client.call("e_system", action="failures"))["failures"]]
            assert (await client.call("e_system", action="discard", parked=parked))["count"] == 6
            assert (await client.status()).failed == 0
        assert "secret" not in engine.log
