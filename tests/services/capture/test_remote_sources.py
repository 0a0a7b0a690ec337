import asyncio
import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from millpond.errors import MillpondError
from millpond_services.sources.mapping import Mapping
from tests.support.captures import entries, light_engine, poll_once, text_of, web_server
from tests.support.engines import eventually


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with light_engine(tmp_path_factory.mktemp("sources")) as running:
        yield running


def feed(site, *titles):
    items = (
        f"<item><guid>{site}/{each}</guid><title>{each}</title><link>{site}/{each}</link></item>" for each in titles
    )
    return f'<rss version="2.0"><channel><title>Pond</title>{"".join(items)}</channel></rss>'


async def test_a_feed_is_fetched_conditionally_and_a_bad_one_stops_no_other(engine, client, lane):
    asked, titles, modified = [], ["herons"], "Mon, 05 Oct 2026 10:00:00 GMT"

    async def elsewhere(request):
        asked.append("elsewhere")
        return web.Response()

    async def serve(request):
        asked.append(request.path)
        if request.path in ("/old", "/away"):
            return web.Response(status=301, headers={"Location": "/feed" if request.path == "/old" else other})
        if request.path != "/feed":
            return web.Response(status=404)
        tag = f'"{len(titles)}"'
        if (request.headers.get("If-None-Match"), request.headers.get("If-Modified-Since")) == (tag, modified):
            return web.Response(status=304)
        return web.Response(text=feed(other, *titles), headers={"ETag": tag, "Last-Modified": modified})

    async with web_server(serve) as site, web_server(elsewhere) as other:
        news = {"type": "rss", "lane": lane, "urls": [f"{site}/gone", f"{site}/away", f"{site}/old?key=private"]}

        async def poll():
            summary = (await asyncio.to_thread(poll_once, engine, status=1, news=news))["news"]
            assert ["404" in summary["failures"][0]["reason"], "moved" in summary["failures"][1]["reason"]] == [
                True
            ] * 2
            return summary["created"], summary["unchanged"]

        assert [await poll(), await poll()] == [(1, 0), (0, 0)]
        titles.append("otters")
        assert await poll() == (1, 1)
    assert "elsewhere" not in asked
    assert ["private" in each.uri for each in await entries(client, lane)] == [False, False]


async def test_a_stream_is_mapped_once_and_a_message_that_lacks_a_field_is_parked(engine, client, lane):
    fields = {"content": "/body/text", "occurred_at": "/at", "properties": {"tag": "/tags"}, "optional": ["tag"]}
    tickets = {"type": "nats", "lane": lane, "url": engine.nats_url, "stream": "TICKETS", "fields": fields}
    tickets["token_file"] = str(engine.data / "token")
    messages = [
        {"body": {"text": "pump stalls"}, "at": 1_791_194_400, "tags": ["a", 2]},
        {"at": 1_791_194_400, "content": "not where the mapping looks"},
        {"body": {"text": "undated"}, "at": "some day"},
        {"body": {"text": "gate sticks"}, "at": 1_791_194_400_000},
    ]
    async with engine.nats() as connection:
        js = connection.jetstream()
        await js.add_stream(name="TICKETS", subjects=["tickets.>"])
        for message in messages:
            await js.publish("tickets.new", json.dumps(message).encode())
        assert poll_once(engine, status=1, tickets=tickets)["tickets"]["created"] == 2
        found = [(each.content, each.occurred_at, each.properties) for each in await entries(client, lane)]
        when = "2026-10-05T10:00:00+00:00"
        assert found == [("pump stalls", when, ["tag:a", "tag:2"]), ("gate sticks", when, [])]
        reasons = [each["reason"] for each in (await client.call("e_system", action="failures"))["failures"]]
        assert ["/body/text" in reasons[0], "occurred_at" in reasons[1], len(reasons)] == [True, True, 2]

        engine.configure(sources={"sources": {"tickets": tickets}})
        engine.run_service("sources")
        await js.publish("tickets.new", json.dumps({"body": {"text": "weir leaks"}, "at": when}).encode())

        async def followed():
            return await text_of(client, lane) == "pump stalls\ngate sticks\nweir leaks"

        await eventually(followed)
        assert (await client.status()).parked == 2
        assert (await js.stream_info("TICKETS")).state.messages == 5


_leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
_values = st.recursive(
    _leaves, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "0"]), inner), max_leaves=8
)


@given(_values, st.sampled_from(["", "/a", "/0", "/a/0", "/-", "/a/-"]))
def test_any_message_is_mapped_or_refused_with_a_reason(message, pointer):
    mapping = Mapping(content=pointer, occurred_at="/0", properties={"p": pointer}, optional=["occurred_at"])
    try:
        assert isinstance(mapping.record(json.dumps(message).encode())["content"], str)
    except MillpondError as error:
        assert f"nothing at {pointer}," in error.message or "`occurred_at`" in error.message
