import random
from collections import Counter

import pytest

from millpond.errors import MillpondError
from tests.support.memories import small_engine

RECORDS = [
    {"key": "a", "content": "The red kite.", "properties": ["org:Acme", "topic:birds"], "thread": "t"},
    {"key": "b", "content": "The red van.", "properties": ["org:ACME", "topic:cars", "plate:X1"]},
    {"key": "c", "content": "The blue van.", "properties": ["org:Acme", "topic:cars"], "source_type": "memo"},
    {"key": "d", "content": "A fine.", "properties": ["plate:X1"]},
]


@pytest.fixture
async def gather(client, lane):
    await client.ingest_batch(RECORDS, lane=lane)
    return lambda action, **fields: client.call("e_gather", action=action, lane=lane, **fields)


def keys(page):
    return "".join(entry["key"] for entry in page["srs"])


@pytest.mark.parametrize(
    ("action", "fields", "expected"),
    [
        ("intersect", {"match": ["org:acme", "red"]}, "ba"),
        ("intersect", {"match": ["org:acme", "the", "unheard"]}, ""),
        ("intersect", {"match": ["the"], "thread": "t"}, "a"),
        ("intersect", {"match": ["the"], "thread": "none"}, ""),
        ("intersect", {"match": ["van"], "source_type": "memo"}, "c"),
        ("union", {"match": ["kite", "plate:x1"]}, "dba"),
    ],
)
async def test_terms_hold_together_or_apart(gather, action, fields, expected):
    assert keys(await gather(action, **fields)) == expected
    if action == "intersect":
        assert await gather("count", **fields) == {"total": len(expected)}


async def test_an_empty_match_is_refused(gather):
    with pytest.raises(MillpondError, match="`match` is empty"):
        await gather("intersect")


async def test_traverse_takes_the_rarest_shared_property_first(gather):
    [start] = (await gather("intersect", match=["red", "van"]))["srs"]
    page = await gather("traverse", sr_id=start["sr_id"], page_size=2)
    assert keys(page) == "cd"
    assert page["srs"][0]["shared"] == ["org:ACME", "topic:cars"]
    assert keys(await gather("traverse", sr_id=start["sr_id"], cursor=page["next_cursor"])) == "a"


async def test_group_counts_each_value(gather):
    assert (await gather("group", by="org"))["groups"] == [{"value": "Acme", "count": 3}]
    first = await gather("group", by="topic", page_size=1)
    second = await gather("group", by="topic", cursor=first["next_cursor"])
    assert first["groups"] + second["groups"] == [{"value": "cars", "count": 2}, {"value": "birds", "count": 1}]


async def test_group_agrees_with_counting_by_hand_across_blocks_lanes_and_long_values(tmp_path):
    chance, lanes = random.Random(4), ["groups-a", "groups-b"]
    values = ["Red", "RED", "green", "a very long shade of blue " * 3, "A VERY LONG shade of blue " * 3, "x:y"]
    records = [
        {
            "content": f"swatch {chance.choice(['odd', 'even'])}",
            "lane": lanes[n > 4200],
            "properties": [f"{chance.choice(['hue', 'Hue', 'thread'])}:{v}" for v in chance.sample(values, 2)],
            "thread": chance.choice([None, "t1", "T1"]),
            "source_type": chance.choice(["note", "email"]),
        }
        for n in range(4400)
    ]

    def own(record, by):
        if record.get(by):
            return {record[by]}
        pairs = [text.lower().split(":", 1) for text in record["properties"]]
        return {value.strip() for label, value in pairs if label == by}

    with small_engine(tmp_path) as engine:
        async with engine.client() as client:
            for at in range(0, len(records), 1000):
                await client.ingest_batch(records[at : at + 1000])
            for by in ("hue", "thread", "source_type", "lane"):
                page = await client.call("e_gather", action="group", by=by, lanes=lanes, match=["odd"])
                found = {each["value"]: each["count"] for each in page["groups"]}
                wanted = Counter(value for each in records if "odd" in each["content"] for value in own(each, by))
                assert sorted((value.lower(), n) for value, n in found.items()) == sorted(
                    (value.lower(), n) for value, n in wanted.items()
                )
