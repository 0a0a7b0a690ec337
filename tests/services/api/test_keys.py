import asyncio
import json

import aiohttp
import pytest

from millpond.errors import MillpondError
from tests.support.engines import Engine, eventually, profile
from tests.support.refusals import refusal


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("keys"), profiles=profile(), settings={"require_lane": True}) as running:
        yield running


@pytest.fixture
async def owner(strict):
    async with strict.client() as connected:
        yield connected


async def create(owner, **fields):
    return await owner.call("e_key", action="create", **fields)


async def test_a_key_with_one_lane_implies_it_and_sees_no_other(strict, owner, lane):
    theirs = await owner.ingest("The other lane's heron", lane=f"{lane}-other")
    made = await create(owner, lanes=[lane], access="write")
    async with strict.client(http=True, token=made["key"]) as caller:
        mine = await caller.ingest("My heron")
        assert [(each.sr_id, each.lane) for each in (await caller.find("heron")).srs] == [(mine.sr_id, lane)]
        assert (await caller.read(theirs.sr_id)).not_found == [theirs.sr_id]
        assert (await refusal(caller.find("heron", lane=f"{lane}-other"))).code == "forbidden"
        assert (await refusal(caller.ingest("Planted", lane=f"{lane}-other"))).code == "forbidden"
        assert (await refusal(caller.call("e_key", action="create", lanes=[lane]))).code == "forbidden"


async def test_a_key_reads_only_unless_it_is_given_more(strict, owner, lane):
    async with strict.client(http=True, token=(await create(owner, lane=lane))["key"]) as caller:
        assert (await caller.find("anything")).srs == []
        assert (await refusal(caller.ingest("No"))).code == "forbidden"


@pytest.mark.parametrize("by", ["key_id", "key"])
async def test_a_revoked_key_fails_on_its_next_call(strict, owner, lane, by):
    made = await create(owner, lane=lane, access="write")
    async with strict.client(http=True, token=made["key"]) as caller:
        await caller.ingest("Before")
        await owner.call("e_key", action="revoke", **{by: made[by]})
        assert (await refusal(caller.ingest("After"))).code == "unauthorized"
        assert (await refusal(caller.find("before"))).code == "unauthorized"
    assert made["key_id"] not in str(await owner.call("e_key", lane=lane))
    assert made["key_id"] in str(await owner.call("e_key", lane=lane, include_revoked=True))


async def test_keys_are_listed_in_pages_and_their_secrets_are_kept_nowhere(strict, owner, lane):
    made = [await create(owner, lane=lane, name=f"agent {number}") for number in range(3)]
    first = await owner.call("e_key", lane=lane, page_size=2)
    second = await owner.call("e_key", lane=lane, page_size=2, cursor=first["next_cursor"])
    assert first["keys"] + second["keys"] == [{k: v for k, v in each.items() if k != "key"} for each in made]
    await owner.call("e_key", action="revoke", key=made[0]["key"])
    held = b"".join(path.read_bytes() for path in strict.folder.rglob("*") if path.is_file())
    assert made[0]["key_id"].encode() in held
    assert not any(each["key"].encode() in held for each in made)


async def test_a_repeated_request_makes_no_second_key(owner, lane):
    await create(owner, lane=lane, request_id=lane)
    assert (await refusal(create(owner, lane=lane, request_id=lane))).code == "conflict"
    assert len((await owner.call("e_key", lane=lane))["keys"]) == 1


async def test_require_lane_refuses_a_call_that_names_none(owner):
    assert (await refusal(owner.ingest("Whose?"))).code == "invalid"
    assert (await refusal(owner.find("whose"))).code == "invalid"


@pytest.mark.parametrize("secret", ["", "wrong", "mpk_" + "0" * 48])
async def test_a_caller_without_a_valid_key_is_refused_before_its_body_is_sent(strict, secret):
    reader, writer = await asyncio.open_connection("127.0.0.1", strict.http_port)
    head = f"POST /api/v2/ingest HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {secret}\r\nContent-Length: 8000000"
    writer.write(head.encode() + b"\r\n\r\n")
    assert b" 401 " in await reader.readline()
    writer.close()
    await writer.wait_closed()


async def test_a_limit_narrows_a_key_and_cannot_widen_it(strict, owner, lane):
    made = await create(owner, lanes=[lane, "second"], access="read")

    async def status(limit, operation, **body):
        headers = {"Authorization": f"Bearer {made['key']}", "Millpond-Limit": limit}
        async with aiohttp.request("POST", f"{strict.url}/api/v2/{operation}", json=body, headers=headers) as reply:
            return reply.status

    assert await status('{"lanes": ["second"]}', "gather", query="x") == 200
    assert await status('{"lanes": ["second"]}', "gather", query="x", lane=lane) == 403
    assert await status('{"lanes": ["third"]}', "gather", query="x") == 403
    assert await status('{"access": "admin"}', "ingest", content="x", lane=lane) == 403
    assert await status("nonsense", "gather", query="x", lane=lane) == 400


async def key_works(engine, made):
    async with engine.client(http=True, token=made["key"]) as caller:
        try:
            return (await caller.count()) == 1
        except MillpondError as error:
            assert error.code == "unauthorized"
            return False


@pytest.mark.slow
async def test_keys_outlast_a_crash_and_a_backup_and_the_archive_holds_none(tmp_path):
    lean = {"profiles": profile("archive")}
    with Engine(tmp_path / "first", **lean) as engine:
        async with engine.client() as owner:
            await owner.ingest("Kept")
            kept, ended = await create(owner), await create(owner)
            await owner.call("e_key", action="revoke", key_id=ended["key_id"])
            await owner.until_idle()
        engine.kill_all()
        engine.start()
        assert [await key_works(engine, each) for each in (kept, ended)] == [True, False]
        assert engine.cli("backup", tmp_path / "backup").returncode == 0
    for options, revoked in [(["--keep-keys"], []), ([], [kept["key_id"]])]:
        restored = Engine(tmp_path / f"second-{len(options)}", **lean)
        answer = restored.cli("restore", tmp_path / "backup", "--data", restored.data, "--json", *options)
        assert json.loads(answer.stdout)["revoked_keys"] == revoked
        with restored:
            assert [await key_works(restored, each) for each in (kept, ended)] == [not revoked, False]
    with Engine(tmp_path / "third", **lean, settings={"archive": str(engine.data / "archive")}) as rebuilt:
        async with rebuilt.client() as owner:
            assert [await key_works(rebuilt, each) for each in (kept, ended, await create(owner))] == [
                False,
                False,
                True,
            ]


@pytest.mark.slow
async def test_every_store_knows_a_key_and_its_revocation_at_once(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        engine.run_service("store", data=tmp_path / "second")
        await eventually(lambda: len(engine.log_events("store_ready")) == 2)
        async with engine.client() as owner:
            await owner.ingest("Kept")
            for _ in range(30):
                made = await create(owner)
                assert await key_works(engine, made)
                await owner.call("e_key", action="revoke", key_id=made["key_id"])
                assert not await key_works(engine, made)
