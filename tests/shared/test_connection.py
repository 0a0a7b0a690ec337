"""A service's connection to its broker."""

import asyncio
import contextlib

import pytest

from millpond.errors import TryAgain
from millpond.limits import MIB
from tests.support.brokers import bare_broker, connected
from tests.support.engines import eventually
from tests.support.links import Link


@pytest.mark.slow
@pytest.mark.parametrize("messages", [2, 8], ids=["more than a socket holds", "more than the client holds"])
async def test_it_leaves_a_silent_server_whatever_it_has_yet_to_send(tmp_path, messages):
    with bare_broker(tmp_path) as url:
        async with Link(port := int(url.rpartition(":")[2])) as one, Link(port) as other:
            links = {link.port: link for link in (one, other)}
            async with connected(",".join(f"nats://127.0.0.1:{each}" for each in links)) as broker:
                silent = broker.nc.connected_url.port
                links[silent].up.clear()

                async def send():
                    for _ in range(messages):
                        with contextlib.suppress(TryAgain):
                            await broker.publish("anywhere", bytes(7 * MIB))
                        await asyncio.sleep(0.05)

                sending = asyncio.create_task(send())
                try:
                    await eventually(lambda: broker.nc.is_connected and broker.nc.connected_url.port != silent, 40)
                    await asyncio.wait_for(sending, 20)
                    await broker.nc.flush(20)
                finally:
                    links[silent].up.set()


@pytest.mark.slow
async def test_it_stays_with_a_server_whose_pongs_wait_behind_a_long_message(tmp_path):
    with bare_broker(tmp_path) as url:
        async with (
            Link(int(url.rpartition(":")[2]), bytes_per_second=MIB / 2) as link,
            connected(f"nats://127.0.0.1:{link.port}") as reader,
            connected(url) as writer,
        ):
            messages = await reader.nc.subscribe("anywhere")
            await reader.nc.flush()
            await writer.publish("anywhere", bytes(6 * MIB))
            assert len((await messages.next_msg(30)).data) == 6 * MIB
