"""A cancellation is heard even when it comes together with an answer."""

import asyncio
import time

import pytest


async def turn(times):
    for _ in range(times):
        await asyncio.sleep(0)


@pytest.mark.parametrize("http", [False, True])
async def test_a_loop_of_calls_ends_whenever_it_is_cancelled(engine, http):
    async with engine.client(http) as client:

        async def keep_calling(answered):
            while True:
                await client.call("e_system", action="lanes", page_size=1)
                answered.set()

        for turns in [*range(10)] * 3:
            answered = asyncio.Event()
            calling = asyncio.create_task(keep_calling(answered))
            await answered.wait()
            await turn(2)
            # With the event loop held, the next answer waits in the socket; then the turns take it up step by step.
            time.sleep(0.01)
            await turn(turns)
            calling.cancel()
            await asyncio.wait([calling], timeout=10)
            assert calling.cancelled()
