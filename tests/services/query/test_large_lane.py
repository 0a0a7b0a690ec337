"""A lane whose older postings have moved to wide blocks."""

from collections import Counter

import pytest

from millpond_services.store.tables.postings import NARROW_BITS
from tests.support.engines import Engine, profile

SIZE = (11 << NARROW_BITS) + 20
"""Two blocks have moved, and a third is on its way."""
RARE = {5, 5000, 9000, 33_000, SIZE - 1}


def record(number):
    words = f"item n{number} of kind{number % 3}" + " walrus" * (number in RARE)
    return {"key": str(number), "content": words, "properties": [f"shelf:s{number % 7}"]}


@pytest.mark.slow
async def test_old_and_new_records_are_found_counted_and_changed_alike(tmp_path):
    async def keys(**fields):
        return {int(each["key"]) for each in (await client.call("e_gather", action="find", **fields))["srs"]}

    async def groups(**fields):
        answer = await client.call("e_gather", action="group", by="shelf", **fields)
        return {each["value"]: each["count"] for each in answer["groups"]}

    with Engine(tmp_path, profiles=profile()) as engine:
        async with engine.client() as client:
            for start in range(0, SIZE, 1000):
                await client.call("e_ingest", records=[record(n) for n in range(start, min(SIZE, start + 1000))])
            assert await keys(query="walrus") == RARE
            assert await groups() == Counter(f"s{n % 7}" for n in range(SIZE))
            assert await groups(match=["walrus"]) == Counter(f"s{n % 7}" for n in RARE)

            for number in (5, 9000):
                await client.call("e_ingest", key=str(number), content="a narwhal", properties=["shelf:top"])
            assert await keys(query="walrus") == RARE - {5, 9000}
            assert await keys(query="narwhal", match=["shelf:top"]) == {5, 9000}
            expected = Counter("top" if n in (5, 9000) else f"s{n % 7}" for n in range(SIZE))
            assert await groups() == expected
            listed = await client.call("e_property", action="list", label="shelf")
            assert dict(zip(listed["properties"], listed["counts"], strict=True)) == {
                f"shelf:{value}": count for value, count in expected.items()
            }
