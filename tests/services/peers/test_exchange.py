"""Real engines exchanging lanes over HTTP."""

import json
import shutil

import pytest
from msgspec.structs import replace

from millpond.errors import MillpondError
from millpond.wire.peers import AddPeer
from millpond_services.peers.service import read_entry
from tests.support.engines import Engine, eventually, free_port, profile
from tests.support.memories import files_holding, lose_all_but_the_archive


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("other"), profiles=profile("archive")) as running:
        yield running


@pytest.fixture
async def there(other):
    async with other.client() as connected:
        yield connected
        for peer in (await connected.call("e_peer"))["peers"]:
            await connected.call("e_peer", action="remove", name=peer["name"])


async def key_for(client, *lanes, access="admin"):
    return (await client.call("e_key", action="create", lanes=lanes, access=access))["key"]


async def sync(client):
    return (await client.call("e_peer", action="sync"))["peers"][0]


async def state(client, lane):
    ids = [entry.sr_id for entry in (await client.timeline(lane=lane, page_size=1000)).srs]
    return {entry.sr_id: entry for entry in (await client.read(*ids)).srs}


async def texts(client, lane):
    return sorted(entry.content for entry in (await state(client, lane)).values())


async def history(client, sr_id):
    events = (await client.call("e_audit", action="history", sr_id=sr_id))["events"]
    return [(event["version"], event["at"], event.get("content")) for event in events]


async def test_concurrent_edits_end_the_same_with_the_loser_in_history(engine, client, there, lane):
    key = await key_for(client, lane)
    await there.call("e_peer", action="add", name="p", url=engine.url, key=key, lanes=[lane], interval=0)
    sr_id = (await there.ingest("first", lane=lane, properties=["a:b"], thread="t", occurred_at="2020-02-02")).sr_id
    assert (await sync(there))["sent"] == 1
    await there.call("e_update", sr_id=sr_id, content="loser")
    await client.call("e_update", sr_id=sr_id, content="winning geese")
    await client.ingest("older", lane=lane, key="k")
    await there.ingest("newer", lane=lane, key="k", supersedes=[sr_id])
    await sync(there)
    assert await state(client, lane) == await state(there, lane)
    assert await texts(client, lane) == ["newer", "winning geese"]
    for side in (client, there):
        versions = [(version, text) for version, _, text in await history(side, sr_id) if text]
        assert versions == [(0, "first"), (1, "loser"), (2, "winning geese")]
    settled = await sync(there)
    assert (await sync(there))["received"] == settled["received"] == 2

    async def tagged():
        return "goose" in (await client.inspect(sr_id)).tags

    await eventually(tagged)
    assert (await there.inspect(sr_id)).tags == []


async def test_each_side_chooses_its_lanes(engine, client, there, lane):
    taken, shared, private = (lane + end for end in "abc")
    for name in (taken, shared, private):
        await client.ingest("here", lane=name)
        await there.ingest("there", lane=name)
    add = {"action": "add", "name": "p", "url": engine.url, "key": await key_for(client, taken, shared), "interval": 0}
    read_only = await key_for(client, shared, access="read")
    for fields in ({"take": [private]}, {"share": [private]}, {"share": [shared], "key": read_only}):
        with pytest.raises(MillpondError, match="does not accept"):
            await there.call("e_peer", **add | fields)
    await there.call("e_peer", **add, take=[taken], share=[shared])
    await sync(there)
    assert [await texts(client, name) for name in (taken, shared, private)] == [["here"], ["here", "there"], ["here"]]
    assert [await texts(there, name) for name in (taken, shared, private)] == [["here", "there"], ["there"], ["there"]]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"lane": "another"}, "`lane`"),
        ({"key": "another"}, "`sr_id`"),
        ({"key": None}, "`sr_id`"),
        ({"at": "2999-01-01T00:00:00Z"}, "clock"),
        ({"content": " "}, "`content`"),
        ({"occurred_at": "soon"}, "`occurred_at`"),
    ],
)
async def test_a_copy_that_no_engine_made_is_refused_with_its_page(client, there, lane, change, named):
    await client.ingest("text", lane=lane, key="k")
    (copy,) = (await client.call("e_peer", action="changes", lane=lane))["copies"]
    with pytest.raises(MillpondError, match=named):
        await there.call("e_peer", action="apply", lane=lane, copies=[copy, copy | change])
    assert await texts(there, lane) == []


@pytest.mark.parametrize(
    "url", ["nats://127.0.0.1:1", "http://me:secret@127.0.0.1:1", "127.0.0.1:1", "http://[::1", "https://a..invalid"]
)
def test_an_unusable_address_is_refused(url):
    with pytest.raises(MillpondError, match="`url`"):
        read_entry(AddPeer(name="p", url=url, key="k", lanes=["x"]))


def test_plain_http_to_another_machine_needs_consent():
    request = AddPeer(name="p", url="http://peer.invalid:8765", key="k", lanes=["x"])
    with pytest.raises(MillpondError, match="unencrypted"):
        read_entry(request)
    assert read_entry(replace(request, allow_http=True)).url == request.url


@pytest.mark.slow
async def test_the_command_line_shows_a_failing_peer_and_never_its_key(engine, client, other, there, lane):
    key = await key_for(client, lane)
    await client.ingest("text", lane=lane)
    added = other.cli("peer", "add", "up", engine.url, "--lane", lane, env={"MILLPOND_PEER_KEY": key})
    assert added.returncode == 0, added.stderr
    piped = other.cli("peer", "add", "up", engine.url, "--lane", lane, "--json", stdin=f"{key}\n")
    assert (piped.returncode, piped.stderr, len(json.loads(piped.stdout)["peers"])) == (0, "", 1)
    assert "key is missing" in other.cli("peer", "add", "up", engine.url, "--lane", lane).stderr
    down = {"name": "down", "url": f"http://127.0.0.1:{free_port()}", "key": key, "lanes": [lane]}
    await there.call("e_peer", action="add", **down)
    synced = other.cli("peer", "sync", "--json")
    assert [(each["state"], each["received"]) for each in json.loads(synced.stdout)["peers"]] == [
        ("failing", 0),
        ("in_sync", 1),
    ]
    assert synced.returncode == 3
    assert sorted(each[:8] for each in (await there.status()).details["peers"].values()) == ["failing:", "in_sync"]
    assert other.cli("peer", "remove", "down").returncode == 0
    listed = other.cli("peer", "list").stdout
    assert ("in sync" in listed, "down" in listed, key in listed + synced.stdout) == (True, False, False)
    holders = [path for path in other.folder.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("peers.json", 0o600)]


async def test_an_export_keeps_ids_versions_and_times(engine, client, other, there, lane, tmp_path):
    old, gone = [(await client.ingest(text, lane=lane, properties=["a:b"])).sr_id for text in ("old", "gone")]
    new = (await client.ingest("new \u2028 \0 北京", lane=lane, key="k", supersedes=[old])).sr_id
    await client.call("e_property", action="connect", sr_id=new, target=old, note="why")
    await client.call("e_system", action="delete", sr_ids=[gone])
    await client.ingest("unrelated", lane=lane + "x")
    path = tmp_path / "lane.jsonl"
    assert json.loads(engine.cli("export", "--lane", lane, path, "--json").stdout) == {"changes": 6, "records": 3}
    lines = path.read_bytes().splitlines(keepends=True)
    cut = other.cli("import", "-", stdin=b"".join(lines[:-1]).decode())
    assert (cut.returncode, "cut short" in cut.stderr, await texts(there, lane)) == (1, True, [])
    assert json.loads(other.cli("import", path, "--json").stdout) == {"applied": 6, "known": 0, "erased": 0}
    assert await state(there, lane) == await state(client, lane)
    assert [await history(there, each) for each in (old, gone, new)] == [
        await history(client, each) for each in (old, gone, new)
    ]
    assert await texts(there, lane + "x") == []
    assert json.loads(other.cli("import", path, "--json").stdout) == {"applied": 0, "known": 6, "erased": 0}


@pytest.mark.slow
async def test_an_emptied_peer_is_filled_again_with_its_own_records_too(tmp_path, there, lane):
    with Engine(tmp_path, profiles=profile(), env={"MILLPOND_TOKEN": "a-token-for-this-test"}) as peer:
        await there.call("e_peer", action="add", name="p", url=peer.url, key=peer.token, lanes=[lane], interval=0)
        async with peer.client() as client:
            await client.ingest("theirs", lane=lane)
        await there.ingest("ours", lane=lane)
        await sync(there)
        peer.stop()
        shutil.rmtree(peer.data)
        async with peer.start().client() as client:
            assert (await sync(there))["state"] == "in_sync"
            assert await texts(client, lane) == ["ours", "theirs"]


@pytest.mark.slow
async def test_a_chain_of_three_converges_after_the_middle_one_was_down(tmp_path):
    profiles = [profile("plugin_wordnet", "archive"), profile("archive"), profile("plugin_chrono")]
    first, middle, last = (Engine(tmp_path / str(n), profiles=each) for n, each in enumerate(profiles))
    with first, middle, last:
        async with first.client() as a, middle.client() as b, last.client() as c:
            link = {"action": "add", "name": "next", "lanes": ["team"], "interval": 0.1}
            await a.call("e_peer", **link, url=middle.url, key=await key_for(b, "team"))
            await b.call("e_peer", **link, url=last.url, key=await key_for(c, "team"))

            async def agree(count):
                states = [await state(each, "team") for each in (a, b, c)]
                return states[0] == states[1] == states[2] and len(states[0]) == count

            for side in (a, b):
                await side.ingest("unshared-marker", lane="private")
            written = ("The geese left on 2026-10-05", "edited", "deleted", "erased-marker")
            dated, edited, deleted, erased = [(await a.ingest(text, lane="team")).sr_id for text in written]
            await eventually(lambda: agree(4))

            middle.stop()
            await a.ingest_batch([{"content": f"while away {n}"} for n in range(300)], lane="team")
            await c.call("e_update", sr_id=edited, content="loser")
            await a.call("e_update", sr_id=edited, content="winner")
            await c.call("e_system", action="delete", sr_ids=[deleted])
            await a.call("e_system", action="erase", sr_ids=[erased])
            await c.call("e_property", action="add", sr_id=erased, properties=["too:late"])
            middle.start()

            await eventually(lambda: agree(302))
            for side in (a, b, c):
                assert [text for _, _, text in await history(side, edited)] == ["edited", "loser", "winner"]
                assert (await side.read(deleted, erased)).not_found == [deleted, erased]
                await side.until_idle()
            tags = [(await side.inspect(dated)).tags for side in (a, b, c)]
            assert ["goose" in each for each in tags] == [True, False, False]
            assert [bool((await side.inspect(dated)).spans) for side in (a, b, c)] == [False, False, True]
            assert [len(await state(side, "private")) for side in (a, b, c)] == [1, 1, 0]

            await eventually(lambda: not files_holding(tmp_path, "erased-marker"), 120)
            assert files_holding(last.data, "while away")
            assert files_holding(last.data, "unshared-marker") == []


@pytest.mark.slow
async def test_merged_histories_come_back_from_the_archive(tmp_path, other, there, lane):
    with Engine(tmp_path, profiles=profile("archive")) as peer:
        async with peer.client() as client:
            await client.call("e_peer", action="add", name="p", url=other.url, key=other.token, take=[lane], interval=0)
            for key in ("kept", "deleted"):
                await there.ingest("loser", lane=lane, key=key)
            ids = [(await client.ingest("winner", lane=lane, key=key)).sr_id for key in ("kept", "deleted")]
            await client.call("e_system", action="delete", sr_ids=ids[1:])
            await client.until_idle()
            await sync(client)
            await client.ingest("archived after the rest", lane=lane)
            await client.until_idle()
            before = [await state(client, lane), *[await history(client, each) for each in ids]]
        assert [text for _, _, text in before[1]] == ["loser", "winner"]
        peer.stop()
        lose_all_but_the_archive(peer)
        async with peer.start().client() as client:
            assert [await state(client, lane), *[await history(client, each) for each in ids]] == before
            assert (await client.until_idle()).records == 2
