import asyncio
import base64
import json
import random

import aiohttp
import pytest

from millpond.errors import MillpondError
from tests.support.captures import chapters, entries, light_engine, note, text_of
from tests.support.engines import eventually


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with light_engine(tmp_path_factory.mktemp("capture")) as running:
        yield running


async def post(engine, body, token=None):
    headers = {"Authorization": f"Bearer {token or engine.token}"}
    async with aiohttp.ClientSession() as http, http.post(f"{engine.url}/capture", json=body, headers=headers) as reply:
        return reply.status, await reply.json()


async def stored(client, lane, uri, text, **fields):
    return await client.call("e_capture", **note(uri, text, **fields), lane=lane, wait="stored")


async def test_a_capture_is_created_then_unchanged_then_updated(engine, client, lane):
    answers = [await post(engine, note("a.md", text, lane=lane)) for text in ("herons", "herons", "otters")]
    assert [(code, body["status"]) for code, body in answers] == [
        (201, "created"),
        (200, "unchanged"),
        (200, "updated"),
    ]
    await client.until_idle()
    [record] = await entries(client, lane)
    assert ("otters" in record.content, record.uri, record.source_type) == (True, "a.md", "note")
    assert {body["source_id"] for _, body in answers} == {record.source_id}


async def test_the_order_of_json_members_is_no_change(client, lane):
    for payload, status in [({"a": "one", "b": "two"}, "created"), ({"b": "two", "a": "one"}, "unchanged")]:
        answer = await client.call("e_capture", source_type="webhook", uri="hook", payload=payload, lane=lane)
        assert answer["status"] == status


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"source_type": "fax"}, "email, rss-item, article, note, document, chat, webhook"),
        ({"uri": None}, "`uri`"),
        ({"payload": None}, "`payload`"),
        ({"payload": " \n"}, "blank"),
        ({"payload": "no base64!", "encoding": "base64"}, "base64"),
        ({"colour": "red"}, "colour"),
        ({"metadata": [1]}, "metadata"),
        ({"lane": "x" * 201}, "`lane`"),
    ],
)
async def test_a_bad_capture_is_refused_by_name(engine, change, named):
    code, body = await post(engine, note("a.md", "text") | change)
    assert (code, body["error"]["code"]) == (400, "invalid")
    assert named in body["error"]["message"]


async def test_a_key_captures_into_its_own_lane_only(engine, client, lane):
    other = await stored(client, f"{lane}-other", "a.md", "not yours")
    key = (await client.call("e_key", action="create", lanes=[lane], access="admin"))["key"]
    assert (await post(engine, note("a.md", "mine"), "wrong"))[0] == 401
    assert (await post(engine, note("a.md", "mine", lane=f"{lane}-other"), key))[0] == 403
    assert (await post(engine, note("a.md", "mine"), key))[0] == 201
    theirs = {"source_id": other["source_id"], "deleted": True, "wait": "stored"}
    assert await post(engine, theirs, key) == (200, {"source_id": other["source_id"], "status": "unchanged"})
    async with engine.client(http=True, token=key) as limited:
        assert [each["lane"] for each in (await limited.call("e_system", action="captures"))["captures"]] == [lane]
        with pytest.raises(MillpondError, match="names no capture"):
            await limited.call("e_system", action="replay", source_ids=[other["source_id"]])


async def test_a_bad_capture_spoils_only_itself_and_a_batch_keeps_its_order(client, lane):
    await stored(client, lane, "a.md", "first")
    batch = [note("a.md", "second"), note("b.md", "x", source_type="fax"), note("a.md", "first")]
    results = (await client.call("e_capture", captures=batch, lane=lane, wait="stored"))["results"]
    assert [each.get("status") or each["error"]["code"] for each in results] == ["updated", "invalid", "updated"]
    assert "first" in await text_of(client, lane)


async def test_a_changed_capture_replaces_all_its_records_and_a_deleted_one_hides_them(client, lane):
    assert (await stored(client, lane, "a.md", chapters("ash", "beech", "cedar")))["records"] >= 3
    await stored(client, lane, "a.md", "only damson")
    assert ["damson" in each.content for each in await entries(client, lane)] == [True]
    assert (await stored(client, lane, "a.md", None, deleted=True))["state"] == "deleted"
    assert await entries(client, lane) == []
    await stored(client, lane, "a.md", "only damson")
    assert len(await entries(client, lane)) == 1


async def test_an_unreadable_capture_is_listed_and_retried_with_its_reason(client, lane):
    before = (await client.status()).failed
    answer = await stored(client, lane, "broken.pdf", "%PDF-1.7 and no more", source_type="document")
    assert answer["state"] == "failed"
    assert (await client.call("e_system", action="retry", lane=lane))["count"] == 1
    assert (await client.until_idle()).failed == before + 1
    [failure] = (await client.call("e_system", action="failures", lane=lane))["failures"]
    assert (failure["source_id"], failure["uri"], failure["reason"]) == (
        answer["source_id"],
        "broken.pdf",
        answer["reason"],
    )
    await stored(client, lane, "broken.pdf", None, source_type="document", deleted=True)
    assert (await client.status()).failed == before


async def test_replay_rebuilds_records_but_leaves_deleted_ones_deleted(engine, client, lane):
    await stored(client, lane, "a.md", chapters("ash", "beech", "cedar"))
    first, second, *rest = await entries(client, lane)
    await client.delete(first.sr_id)
    await client.update(second.sr_id, content="scribbled over")
    assert json.loads(engine.cli("replay", "--lane", lane, "--wait", "--json").stdout) == {"count": 1}
    after = {each.sr_id: (each.content, each.version) for each in await entries(client, lane)}
    assert after == {second.sr_id: (second.content, 2)} | {each.sr_id: (each.content, 0) for each in rest}


async def test_a_payload_of_several_pieces_arrives_whole(client, lane):
    filler = base64.encodebytes(random.Random(1).randbytes(5_000_000)).decode()
    mail = (
        "Subject: Survey\nContent-Type: multipart/mixed; boundary=b\n\n"
        f"--b\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n{filler}\n"
        "--b\nContent-Type: text/plain\n\nThe weir is at the very end.\n--b--\n"
    )
    await stored(client, lane, "mail", mail, source_type="email")
    assert "The weir is at the very end." in await text_of(client, lane)


async def test_a_payload_over_the_limit_is_refused(client, lane):
    with pytest.raises(MillpondError, match="`payload` is over") as refusal:
        await stored(client, lane, "big.md", "x" * (32 * 2**20 + 1))
    assert refusal.value.code == "too_large"


@pytest.mark.slow
async def test_captures_wait_for_the_router_and_outlive_its_queue(engine, client, lane):
    back = engine.children()["back"]
    back.suspend()
    try:
        await client.call("e_capture", **note("a.md", "kept while down"), lane=lane)
        assert (await client.status()).details["captures"]["pending"] == 1
        async with engine.nats() as connection:
            await connection.jetstream().delete_stream("MILLPOND_CAPTURES")
    finally:
        back.kill()
    await client.until_idle()
    assert "kept while down" in await text_of(client, lane)


@pytest.mark.slow
async def test_two_routers_end_with_the_last_version_alone(engine, client, lane):
    second = engine.run_service("router")
    chance = random.Random(5)

    async def rewrite(uri):
        for version in range(12):
            words = [f"v{version}p{part}" for part in range(chance.randint(1, 30))]
            await client.call("e_capture", **note(uri, chapters(*words)), lane=lane)
            await asyncio.sleep(chance.random() / 20)
        await client.call("e_capture", **note(uri, "the last word"), lane=lane)

    async def both_pull():
        async with engine.nats() as connection:
            return (await connection.jetstream().consumer_info("MILLPOND_CAPTURES", "router")).num_waiting >= 2

    await eventually(both_pull)
    await asyncio.gather(*(rewrite(f"{number}.md") for number in range(4)))
    await client.until_idle()
    second.terminate()
    assert ["the last word" in each.content for each in await entries(client, lane)] == [True] * 4
