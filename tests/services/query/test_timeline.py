import pytest

from millpond.errors import MillpondError
from tests.support.engines import Engine, profile

DIARY = [
    {"key": "stated", "content": "The lease starts on 5 October 2026."},
    {"key": "relative", "content": "I paid the deposit yesterday.", "occurred_at": "2026-05-20T00:30:00+09:00"},
    {"key": "unanchored", "content": "I called the agent yesterday."},
    {"key": "late", "content": "Packed the boxes.", "occurred_at": "2026-05-31T23:30:00-07:00"},
    {"key": "june", "content": "Hired a van.", "occurred_at": "2026-06-01T00:30:00-07:00"},
]


@pytest.fixture
async def keys(client, lane):
    await client.ingest_batch(DIARY, lane=lane, wait="searchable")

    async def listed(**fields):
        page = await client.timeline(**{"lane": lane, "order_by": "content_time_asc", **fields})
        return [entry.key for entry in page.srs]

    return listed


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "UTC", "Pacific/Pago_Pago"])
async def test_a_calendar_date_is_the_same_in_every_zone(keys, zone):
    for day, expected in [("2026-10-04", []), ("2026-10-05", ["stated"]), ("2026-10-06", [])]:
        assert await keys(start_date=day, end_date=day, timezone=zone) == expected


async def test_a_relative_date_counts_from_occurred_at_in_its_own_offset(keys, client, lane):
    assert await keys(start_date="2026-05-19", end_date="2026-05-19", time_field="mentioned") == ["relative"]
    [entry] = (await client.call("e_read", keys=["unanchored"], lane=lane))["srs"]
    inspection = await client.inspect(entry["sr_id"])
    assert ("yesterday" in inspection.tags, inspection.spans) == (True, [])
    assert "unanchored" in await keys()
    assert "unanchored" not in await keys(start_date="1900-01-01")


async def test_time_field_chooses_the_time(keys):
    assert await keys(start_date="2026-01-01", time_field="mentioned") == ["relative", "stated"]
    assert await keys(start_date="2026-01-01", time_field="occurred") == ["relative", "late", "june"]
    assert await keys(start_date="2026-01-01", order_by="content_time_desc") == ["stated", "june", "late", "relative"]


async def test_a_window_applies_to_the_time_that_orders(keys):
    assert await keys(end_date="2000-01-01", order_by="ingest_time_asc") == []
    assert await keys(start_date="2000-01-01", order_by="ingest_time_asc") == [each["key"] for each in DIARY]


@pytest.mark.parametrize("action", ["list", "find"])
async def test_a_month_in_the_query_is_all_of_that_month(keys, client, lane, action):
    asked = {"action": action, "query": "what did we discuss in May", "now": "2026-08-01T12:00:00Z"}
    assert await keys(**asked) == ["relative", "late"]
    window = (await client.timeline(lane=lane, **asked)).window
    assert (window.start, window.end, window.timezone) == ("2026-05-01", "2026-06-01", "America/Los_Angeles")


async def test_find_keeps_to_the_topic(keys):
    assert await keys(action="find", query="deposit in May", now="2026-08-01T12:00:00Z") == ["relative"]
    assert await keys(action="find", query="rental truck") == ["june"]
    assert await keys(query="since June 2026") == ["june", "stated"]
    assert await keys(action="intersect", match=["yesterday"], start_date="2026-01-01") == ["relative"]


@pytest.mark.parametrize("order", ["ingest_time_desc", "ingest_time_asc", "content_time_desc", "content_time_asc"])
async def test_pages_over_equal_times_and_two_lanes_join_up(client, lane, order):
    lanes = [lane, f"{lane} b"]
    records = [{"content": f"n{n}", "lane": lanes[n % 2], "occurred_at": f"2026-01-0{1 + n % 3}"} for n in range(25)]
    await client.ingest_batch(records)
    whole = (await client.timeline(lanes=lanes, order_by=order, page_size=100)).srs
    paged, cursor = [], None
    for _ in range(7):
        page = await client.timeline(lanes=lanes, order_by=order, page_size=4, cursor=cursor)
        paged, cursor = paged + page.srs, page.next_cursor
    assert (len(whole), cursor) == (25, None)
    assert paged == whole


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"start_date": "soon"}, "start_date"),
        ({"timezone": "../etc"}, "timezone"),
        ({"start_date": "2026-02-02", "end_date": "2026-02-01"}, "start_date"),
        ({"cursor": "x"}, "cursor"),
        ({"page_size": 1001}, "page_size"),
    ],
)
async def test_a_bad_argument_is_named(client, fields, named):
    with pytest.raises(MillpondError, match=named):
        await client.timeline(**fields)


@pytest.mark.parametrize("host", ["Asia/Kolkata", "America/New_York", "Pacific/Auckland"])
async def test_the_hosts_zone_changes_nothing_across_a_daylight_saving_change(tmp_path, host):
    texts = [
        "Call on March 7, 2026 at 9:00am.",
        "Call on March 8, 2026 at 9:00am.",
        "Call on March 8, 2026 at 11:30pm.",
    ]
    with Engine(tmp_path, {"TZ": host}, profiles=profile("plugin_chrono")) as engine:
        async with engine.client() as client:
            await client.ingest_batch([{"content": text} for text in texts], wait="searchable")
            every = await client.timeline(order_by="content_time_asc")
            day = await client.timeline(order_by="content_time_asc", start_date="2026-03-08", end_date="2026-03-08")
    expected = ["2026-03-07T09:00:00-08:00", "2026-03-08T09:00:00-07:00", "2026-03-08T23:30:00-07:00"]
    assert [entry.content_time for entry in every.srs] == expected
    assert [entry.content_time for entry in day.srs] == expected[1:]
