"""A client with several servers leaves one that cannot serve it."""

import asyncio
import contextlib
import json

import msgspec
import nats
import pytest

from millpond.client import Client
from millpond.errors import Refusal, TryAgain
from millpond.limits import MIB
from tests.support.brokers import bare_broker
from tests.support.engines import eventually
from tests.support.links import Link

UNAVAILABLE = msgspec.json.encode(Refusal(TryAgain("the store cannot reach the end of the log").problem))


@pytest.fixture
async def servers(tmp_path):
    """Two brokers, each behind a link and with a stand-in for a store, and a client that uses the first."""
    async with contextlib.AsyncExitStack() as stack:
        made = []
        for name in "ab":
            (tmp_path / name).mkdir()
            url = stack.enter_context(bare_broker(tmp_path / name))
            link = await stack.enter_async_context(Link(int(url.rpartition(":")[2])))
            made.append(server := Server(name, link))
            store = await stack.enter_async_context(await nats.connect(url))
            await store.subscribe("millpond.api.*", cb=server.answer)
            await store.flush()
        urls = ",".join(f"nats://127.0.0.1:{each.link.port}" for each in made)
        client = await stack.enter_async_context(Client(urls, token="unused"))
        first = (await client.call("e_read"))["server"]
        yield client, *sorted(made, key=lambda each: each.name != first)


class Server:
    def __init__(self, name, link):
        self.name, self.link, self.cut_off, self.held = name, link, False, []

    async def answer(self, message):
        if message.subject.endswith("e_slow"):
            self.held.append(message)
        else:
            await message.respond(UNAVAILABLE if self.cut_off else json.dumps({"server": self.name}).encode())


async def test_it_leaves_a_server_whose_stores_are_cut_off_and_its_calls_there_still_get_their_answers(servers):
    client, first, second = servers
    slow = asyncio.create_task(client.call("e_slow"))
    await eventually(lambda: first.held)
    first.cut_off = True
    with pytest.raises(TryAgain):
        await client.call("e_read")
    assert (await client.call("e_read"))["server"] == second.name
    await first.held[0].respond(b'{"late": true}')
    assert await slow == {"late": True}


@pytest.mark.parametrize("size", [1, 7 * MIB], ids=["small", "more than a socket holds"])
async def test_it_leaves_a_server_that_has_fallen_silent(servers, size):
    client, first, second = servers
    first.link.up.clear()
    client._timeout = 1
    calls = asyncio.gather(*(client.call("e_read", text="x" * size) for _ in range(3)), return_exceptions=True)
    outcomes = await asyncio.wait_for(calls, 20)
    assert isinstance(outcomes[0], TryAgain)
    client._timeout = 30
    assert (await client.call("e_read"))["server"] == second.name
