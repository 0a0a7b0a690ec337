from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from millpond import times
from millpond_services.query.histogram import count_in_buckets

ZONES = st.sampled_from(["UTC", "America/Los_Angeles", "Asia/Kathmandu", "Australia/Lord_Howe", "Pacific/Apia"])
CLOCK_CHANGES = [datetime(2026, 3, 8, 9), datetime(2026, 11, 1, 8), datetime(2011, 12, 30, 9)]  # noqa: DTZ001
STARTS = st.sampled_from(CLOCK_CHANGES) | st.datetimes(datetime(2, 1, 3), datetime(9998, 12, 29))  # noqa: DTZ001
LAST = times.micros(datetime(9998, 12, 29, tzinfo=UTC))


@given(STARTS, st.integers(0, 12), st.lists(st.floats(0, 1), min_size=1, max_size=20), ZONES, st.integers(2, 200))
def test_buckets_are_few_adjacent_and_hold_exactly_their_instants(start, digits, shares, zone_name, most):
    zone, first = times.read_zone(zone_name), times.micros(start.replace(tzinfo=UTC))
    instants = [min(LAST, first + int(share * 10**digits) * times.SECOND) for share in shares]
    _, buckets = count_in_buckets(np.array(instants), zone, most)

    def instant(text):
        moment = datetime.fromisoformat(text)
        return times.micros(moment if moment.tzinfo else moment.replace(tzinfo=zone))

    assert len(buckets) <= most
    assert all(before.end == after.start for before, after in pairwise(buckets))
    assert sum(bucket.count for bucket in buckets) == len(instants)
    for bucket in buckets:
        edges = instant(bucket.start), instant(bucket.end)
        assert bucket.count == sum(edges[0] <= each < edges[1] for each in instants)


async def test_the_histogram_counts_what_the_timeline_lists(client, lane):
    records = [
        {"content": "Signed on 5 October 2026.", "properties": ["kind:deal"]},
        {"content": "Said late.", "occurred_at": "2026-10-07T23:30:00-07:00"},
        {"content": "Closed for all of September 2026.", "properties": ["kind:deal"]},
        {"content": "No time at all."},
    ]
    await client.ingest_batch([each | {"lane": lane} for each in records], wait="searchable")

    async def counted(**fields):
        fields = {"lane": lane, "order_by": "content_time_asc", "timezone": "America/Los_Angeles"} | fields
        answer = await client.call("e_timeline", action="histogram", max_buckets=40, **fields)
        if "start_date" in fields:
            assert answer["total"] == len((await client.timeline(**fields)).srs)
        return {each["start"]: each["count"] for each in answer["buckets"] if each["count"]}, answer["undated"]

    assert await counted() == ({"2026-09-01": 1, "2026-10-05": 1, "2026-10-07": 1}, 1)
    assert await counted(timezone="UTC") == ({"2026-09-01": 1, "2026-10-05": 1, "2026-10-08": 1}, 1)
    assert await counted(start_date="2026-09-20", match=["kind:deal"]) == ({"2026-09-20": 1, "2026-10-05": 1}, 0)
    assert await counted(start_date="2030-01-01") == ({}, 1)
    assert await counted(lane=f"{lane}-absent") == ({}, 0)
    stored, undated = await counted(order_by="ingest_time_asc")
    assert (sum(stored.values()), undated) == (4, 0)
