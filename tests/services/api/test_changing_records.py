"""Updates, properties, history and deletes, as a caller sees them."""

import asyncio

import pytest

from tests.support.refusals import refusal

NO_ID = "sr_" + "0" * 32


def ids(page):
    return [entry["sr_id"] for entry in page["srs"]]


async def matching(client, lane, *terms):
    return ids(await client.call("e_gather", action="intersect", lane=lane, match=terms))


async def test_an_update_hides_the_old_text_at_once_and_derives_new_tags(client, lane):
    made = await client.ingest("The geese left on 2026-10-05", lane=lane, wait="searchable")
    result = await client.call("e_update", sr_id=made.sr_id, content="The mice stayed until 2026-11-01")
    assert (result["status"], result["version"], result["ingested_at"]) == ("updated", 1, made.ingested_at)
    assert await matching(client, lane, "geese") == await matching(client, lane, "goose") == []
    again = await client.call("e_update", sr_id=made.sr_id, properties=[], wait="searchable")
    assert (again["status"], again.get("degraded")) == ("unchanged", None)
    assert await matching(client, lane, "mouse") == [made.sr_id]
    assert [span.start for span in (await client.inspect(made.sr_id)).spans] == ["2026-11-01"]


async def test_an_update_replaces_only_the_labels_it_names(client, lane):
    made = await client.ingest("text", lane=lane, properties=["org:Acme", "Topic:a", "topic:b"])
    await client.call("e_update", sr_id=made.sr_id, properties=["topic:c", "loose"])
    entry = (await client.read(made.sr_id)).srs[0]
    assert (entry.content, entry.properties) == ("text", ["org:Acme", "topic:c", "general:loose"])
    assert await matching(client, lane, "topic:a") == []


@pytest.mark.parametrize(
    ("fields", "code", "named"),
    [
        ({}, "invalid", "content"),
        ({"content": " "}, "invalid", "content"),
        ({"properties": ["e_link.related:x"]}, "invalid", "reserved"),
        ({"content": "new", "expected_version": 3}, "conflict", "expected_version"),
        ({"content": "new", "lane": "another"}, "not_found", "sr_id"),
        ({"content": "new", "sr_id": NO_ID}, "not_found", "sr_id"),
    ],
)
async def test_a_bad_update_is_refused_and_changes_nothing(client, lane, fields, code, named):
    made = await client.ingest("text", lane=lane)
    error = await refusal(client.call("e_update", **{"sr_id": made.sr_id, **fields}))
    assert (error.code, named in error.message) == (code, True)
    assert (await client.read(made.sr_id)).srs[0].version == 0


async def test_a_repeated_request_id_repeats_nothing(client, lane):
    sr_id = (await client.ingest("one", lane=lane)).sr_id
    update = {"sr_id": sr_id, "content": "two", "expected_version": 0, "request_id": lane}
    delete = {"action": "delete", "sr_ids": [sr_id], "lane": lane, "request_id": "the delete"}
    first = await client.call("e_update", **update)
    await client.call("e_update", sr_id=sr_id, content="three")
    assert await client.call("e_system", **delete) == {"count": 1}
    assert await client.call("e_update", **update) == first
    await client.call("e_system", action="undelete", sr_ids=[sr_id])
    assert await client.call("e_system", **delete) == {"count": 1}
    assert (await client.read(sr_id)).srs[0].content == "three"


async def test_of_two_updates_expecting_one_version_one_conflicts(client, lane):
    sr_id = (await client.ingest("text", lane=lane)).sr_id
    calls = [client.call("e_update", sr_id=sr_id, content=text, expected_version=0) for text in ("a", "b" * 50_000)]
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert sorted(each.code if isinstance(each, Exception) else each["status"] for each in results) == [
        "conflict",
        "updated",
    ]


async def test_edits_made_at_once_all_apply(client, lane):
    sr_id = (await client.ingest("text", lane=lane)).sr_id
    # The large one travels with bulk work, where the small ones overtake it.
    calls = [client.call("e_update", sr_id=sr_id, content="long " * 50_000)]
    calls += [client.call("e_property", action="add", sr_id=sr_id, properties=[f"n:{n}"]) for n in range(40)]
    assert sorted(result["version"] for result in await asyncio.gather(*calls)) == list(range(1, 42))
    entry = (await client.read(sr_id)).srs[0]
    assert (len(entry.content), set(entry.properties)) == (250_000, {f"n:{n}" for n in range(40)})


async def test_fifty_writes_of_one_key_make_one_record(client, lane):
    results = await asyncio.gather(*(client.ingest("same", lane=lane, key="k") for _ in range(50)))
    assert {(each.sr_id, each.version) for each in results} == {(results[0].sr_id, 0)}
    assert [each.status for each in results].count("created") == 1
    assert await client.call("e_gather", action="count", lane=lane) == {"total": 1}


async def test_properties_are_added_found_listed_and_removed(client, lane):
    long = "note:" + "Long " * 100
    a = (await client.ingest("a", lane=lane, properties=["org:Acme"])).sr_id
    b = (await client.ingest("b", lane=lane, properties=["ORG:acme", "org:Birch", long])).sr_id

    async def call(action, **fields):
        return await client.call("e_property", action=action, lane=lane, **fields)

    assert (await call("add", sr_id=a, properties=["org:Acme", "urgent"]))["version"] == 1
    assert (await call("list", sr_id=a))["properties"] == ["org:Acme", "general:urgent"]
    assert ids(await call("find", properties=["org:ACME"])) == ids(await call("find", label="Org")) == [b, a]
    assert ids(await call("find", label="org", value="birch")) == ids(await call("find", label="note")) == [b]
    assert ids(await call("find", properties=["urgent"])) == [a]
    first = await call("list", page_size=3)
    assert (first["properties"], first["counts"]) == ([long, "general:urgent", "org:Acme"], [1, 1, 2])
    assert await call("list", cursor=first["next_cursor"]) == {"properties": ["org:Birch"], "counts": [1]}
    await call("remove", sr_id=a, properties=["URGENT"])
    await call("remove", sr_id=b, labels=["org"])
    assert (await call("remove", sr_id=b, properties=["never:there"]))["status"] == "unchanged"
    assert (await call("list"))["properties"] == [long, "org:Acme"]
    assert (await refusal(call("find"))).code == "invalid"


async def test_a_connection_shows_at_both_ends_and_outlives_a_new_version(client, lane):
    a, b = [(await client.ingest(key, lane=lane, key=key)).sr_id for key in "ab"]

    async def connections(sr_id):
        return (await client.call("e_property", action="list", sr_id=sr_id))["connections"]

    await client.call("e_property", action="connect", sr_id=a, target=b, relation="Answers")
    assert (await client.ingest("a", lane=lane, key="a")).status == "unchanged"
    await client.ingest("a again", lane=lane, key="a", properties=["x:y"])
    assert await connections(a) == await connections(b) == [{"sr_id": a, "relation": "answers", "target": b}]
    await client.call("e_system", action="delete", sr_ids=[b])
    assert await connections(a) == []
    await client.call("e_system", action="undelete", sr_ids=[b])
    undone = await client.call("e_property", action="disconnect", sr_ids=[b, a])
    assert (undone["sr_id"], undone["status"]) == (a, "updated")
    assert await connections(a) == await connections(b) == []


async def test_traverse_puts_connected_records_first_from_either_end(client, lane):
    a, akin = [(await client.ingest(text, lane=lane, properties=["org:Acme"])).sr_id for text in ("a", "akin")]
    b = (await client.ingest("b", lane=lane)).sr_id
    await client.call("e_property", action="connect", sr_id=a, target=b)
    assert ids(await client.call("e_gather", action="traverse", sr_id=a)) == [b, akin]
    assert ids(await client.call("e_gather", action="traverse", sr_id=b)) == [a]
    assert ids(await client.call("e_timeline", action="traverse", sr_id=b)) == [a]


async def test_a_connection_cannot_leave_its_lane(client, lane):
    a, b = [(await client.ingest("text", lane=lane + end)).sr_id for end in "ab"]
    assert (await refusal(client.call("e_property", action="connect", sr_id=a, target=b))).code == "not_found"


async def test_history_and_as_of_show_every_state(client, lane):
    sr_id = (await client.ingest("one", lane=lane)).sr_id
    await client.call("e_update", sr_id=sr_id, content="two", note="a correction")
    for action in ("delete", "undelete"):
        await client.call("e_system", action=action, sr_ids=[sr_id])
    first = await client.call("e_audit", action="history", sr_id=sr_id, page_size=3)
    rest = await client.call("e_audit", action="history", sr_id=sr_id, cursor=first["next_cursor"])
    events = first["events"] + rest["events"]
    assert [(each["event_type"], each["version"], each.get("content"), each.get("note")) for each in events] == [
        ("sr_ingested", 0, "one", None),
        ("sr_updated", 1, "two", "a correction"),
        ("sr_deleted", 1, None, None),
        ("sr_undeleted", 1, None, None),
    ]
    states = [await client.read(sr_id, as_of=at) for at in ["2020-01-01", *(each["at"] for each in events)]]
    assert [[entry.content for entry in state.srs] for state in states] == [[], ["one"], ["two"], [], ["two"]]
    trace = await client.call("e_audit", action="trace", sr_id=sr_id)
    listed = await client.call("e_audit", action="list", lane=lane, since_seq=events[0]["seq"])
    assert listed["events"] == trace["events"][1:]


async def test_changes_lists_each_record_once_at_its_latest_change(client, lane):
    old, edited, gone = [(await client.ingest(text, lane=lane)).sr_id for text in ("old", "edited", "gone")]
    new = await client.ingest("new", lane=lane)
    await client.call("e_system", action="delete", sr_ids=[gone])
    for text in ("once", "twice"):
        await client.call("e_update", sr_id=edited, content=text)
    page = await client.call("e_timeline", action="changes", lane=lane, since=new.ingested_at)
    assert [(each["sr_id"], each["event_type"], each.get("excerpt")) for each in page["srs"]] == [
        (edited, "sr_updated", "twice"),
        (gone, "sr_deleted", None),
        (new.sr_id, "sr_ingested", "new"),
    ]
    ask = {"action": "changes", "lane": lane, "order_by": "ingest_time_asc", "page_size": 2}
    first = await client.call("e_timeline", **ask)
    second = await client.call("e_timeline", **ask, cursor=first["next_cursor"])
    assert ids(first) + ids(second) == [old, new.sr_id, gone, edited]
    assert "`since`" in (await refusal(client.call("e_timeline", **ask, since="soon"))).message


@pytest.mark.parametrize("action", ["delete", "undelete"])
@pytest.mark.parametrize(
    "fields", [{}, {"sr_ids": []}, {"lane": "x"}, {"all": True}, {"lane": "x", "all": True, "sr_ids": [NO_ID]}]
)
async def test_an_empty_or_double_filter_is_refused(client, action, fields):
    assert (await refusal(client.call("e_system", action=action, **fields))).code == "invalid"


async def test_a_delete_in_one_lane_cannot_name_another_lanes_record(client, lane):
    sr_id = (await client.ingest("text", lane=lane, key="k")).sr_id
    assert await client.call("e_system", action="delete", lane="another", sr_ids=[sr_id, NO_ID]) == {"count": 0}
    assert await client.call("e_system", action="delete", lane=lane, keys=["k"]) == {"count": 1}
    assert (await client.read(sr_id)).not_found == [sr_id]
    assert (await refusal(client.call("e_update", sr_id=sr_id, content="new"))).code == "not_found"
    assert (await client.ingest("text", lane=lane, key="k")).version == 1
    assert await matching(client, lane, "text") == [sr_id]


async def test_spaces_around_a_label_or_value_are_kept_and_do_not_count(client, lane):
    given = [["topic: x"], ["Topic:x"], [" topic :X "]]
    written = await client.ingest_batch([{"content": "A note", "properties": each} for each in given], lane=lane)
    assert [each.properties for each in (await client.read(*(each.sr_id for each in written))).srs] == given
    for term in ("topic:x", "topic: x"):
        assert (await client.call("e_gather", action="count", match=[term], lane=lane))["total"] == 3
    assert (await client.call("e_property", action="list", lane=lane))["counts"] == [3]
    await client.call("e_property", action="remove", sr_id=written[0].sr_id, properties=["topic:x"])
    await client.update(written[2].sr_id, properties=["topic:y"])
    assert (await client.call("e_gather", action="count", match=["topic:x"], lane=lane))["total"] == 1
