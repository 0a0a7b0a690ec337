import asyncio
import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given
from hypothesis import strategies as st

from millpond import limits
from millpond.client import BlockingClient, Client, MillpondError, Refusal, TryAgain
from millpond.client.batches import batches
from tests.support.engines import Engine, free_port, profile


def test_importing_it_loads_no_engine_and_no_transport():
    code = "import sys, millpond.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "millpond.client.blocking" in loaded
    assert not {"faiss", "onnxruntime", "numpy", "aiohttp", "nats", "structlog", "millpond_services"} & set(loaded)


def test_the_blocking_client_has_every_method_with_the_same_parameters():
    for name, method in inspect.getmembers(Client, inspect.isfunction):
        if not name.startswith("_"):
            twin = getattr(BlockingClient, name)
            assert inspect.signature(twin).parameters == inspect.signature(method).parameters


@pytest.mark.parametrize("http", [False, True])
def test_threads_share_a_blocking_client_held_to_one_lane(engine, lane, http):
    lane += " é\n水"
    with BlockingClient(engine.url if http else engine.nats_url, token=engine.token, lanes=[lane]) as client:
        with ThreadPoolExecutor(4) as pool:
            written = list(pool.map(client.ingest, [f"Heron {number}" for number in range(8)]))
        assert client.update(written[0].sr_id, content="Egret").version == 1
        assert written[0].sr_id in client.context("egret").sr_ids
        assert client.delete(written[1].sr_id) == 1
        assert client.count() == 7
        assert [len(page["srs"]) for page in client.pages("e_timeline", page_size=4)] == [4, 3]
        with pytest.raises(MillpondError, match="lane"):
            client.find("heron", lane="default")
    with pytest.raises(RuntimeError, match="closed"):
        client.status()


async def test_bytes_and_their_text_are_one_capture(client, lane):
    first = await client.capture("note", "a.md", "# Café".encode(), lane=lane, wait="stored")
    assert (first.status, [each.uri for each in (await client.find("café", lane=lane)).srs]) == ("created", ["a.md"])
    assert (await client.capture("note", "a.md", "# Café", lane=lane)).source_id == first.source_id


async def test_a_write_whose_answer_is_lost_is_sent_again_and_stored_once(engine, client, lane):
    tries = []

    async def lose_two_answers(request):
        headers = {"Authorization": request.headers["Authorization"]}
        async with aiohttp.request("POST", engine.url + request.path, data=await request.read(), headers=headers) as up:
            tries.append(await up.json())
        return web.json_response(tries[-1]) if len(tries) > 2 else web.Response(status=502)

    app = web.Application()
    app.router.add_post("/api/v2/ingest", lose_two_answers)
    async with TestServer(app) as proxy, Client(str(proxy.make_url("")), token=engine.token) as flaky:
        written = await flaky.ingest("Once", lane=lane, request_id=None)
    assert [each["sr_id"] for each in tries] == [written.sr_id] * 3
    assert await client.count(lane=lane) == 1


@pytest.mark.parametrize("scheme", ["nats", "http"])
async def test_an_absent_engine_and_a_wrong_token_are_told_apart(engine, scheme):
    with pytest.raises(TryAgain, match="millpond serve"):
        async with Client(f"{scheme}://127.0.0.1:{free_port()}", token="x", retries=1) as client:
            await client.status()
    with pytest.raises(MillpondError) as refused:
        async with engine.client(http=scheme == "http", token="wrong") as client:
            await client.status()
    assert refused.value.code == "unauthorized"


@pytest.mark.slow
async def test_a_call_fails_with_its_connection_and_the_next_one_connects_again(tmp_path):
    with Engine(tmp_path, profiles=profile()) as engine:
        async with engine.client(timeout=3600) as client, engine.nats() as listener:
            calls = await listener.subscribe("millpond.api.e_gather")
            await listener.flush()
            engine.children()["front"].suspend()
            waiting = asyncio.ensure_future(client.call("e_gather", action="count"))
            await calls.next_msg(60)
            engine.kill_all()
            with pytest.raises(TryAgain):
                await waiting
            await asyncio.to_thread(engine.start)
            assert await client.count() == 0


async def test_bulk_keeps_order_refuses_only_the_bad_and_can_be_run_again(client, lane, monkeypatch):
    monkeypatch.setattr(limits, "RECORDS_PER_REQUEST", 3)
    records = [
        "a",
        {"content": "b", "key": "k"},
        "\ud800",
        " ",
        "x" * 9 * limits.MIB,
        {"content": "c", "key": "k"},
        "d",
    ]
    outcomes = await client.ingest_many(iter(records), lane=lane, request_id="load")
    states = [each.error.code if isinstance(each, Refusal) else each.status for each in outcomes]
    assert states == ["created", "created", "invalid", "invalid", "too_large", "updated", "created"]
    assert await client.ingest_many(records, lane=lane, request_id="load") == outcomes
    assert await client.count(lane=lane) == 3


@given(st.lists(st.sampled_from([1, 1000, 400_000, 1_000_000]), max_size=12), st.sampled_from([0, 1, 2100]))
def test_batches_hold_every_record_in_order_within_the_limits(sizes, small):
    texts = ["x" * size for size in sizes] + ["y"] * small
    packed = list(batches(texts))
    assert [msgspec.json.decode(each)["content"] for batch in packed for each in batch] == texts
    assert all(0 < len(batch) <= 1000 and sum(map(len, batch)) <= limits.MIB for batch in packed)
