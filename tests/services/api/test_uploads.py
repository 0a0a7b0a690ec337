import asyncio
import io

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from millpond.errors import MillpondError
from millpond.limits import MIB
from millpond_services.api.uploads import Uploads
from tests.support.engines import eventually


class Door:
    """Has room for 4 MiB. A request to /hold keeps its body until `release` is set."""

    def __init__(self, turn_seconds):
        self.uploads, self.release, self.inside = Uploads(4 * MIB, turn_seconds), asyncio.Event(), 0
        app = web.Application()
        app.router.add_post("/{how}", self.handle)
        self.client = TestClient(TestServer(app))

    async def handle(self, request):
        try:
            async with self.uploads.body(request, 3 * MIB) as body:
                self.inside += 1
                if request.path == "/hold":
                    await self.release.wait()
                return web.Response(text=str(len(body)))
        except MillpondError as error:
            return web.Response(text=error.code)

    async def post(self, path, size, **options):
        async with self.client.post(path, data=io.BytesIO(bytes(size)), **options) as response:
            return await response.text()


@pytest.mark.parametrize("options", [{}, {"chunked": True}, {"compress": "deflate"}])
async def test_a_large_body_is_refused_while_the_room_is_taken_and_a_small_one_is_not(options):
    door = Door(turn_seconds=0.05)
    async with door.client:
        holding = asyncio.create_task(door.post("/hold", 3 * MIB))
        await eventually(lambda: door.inside)
        assert await door.post("/pass", 2 * MIB, **options) == "overloaded"
        assert await door.post("/pass", MIB, **options) == str(MIB)
        door.release.set()
        await holding
        assert await door.post("/pass", 3 * MIB + 1, **options) == "too_large"
        assert await door.post("/pass", 3 * MIB, **options) == str(3 * MIB)


async def test_large_bodies_wait_their_turn_and_all_arrive():
    door = Door(turn_seconds=60)
    async with door.client:
        posts = asyncio.gather(*(door.post("/hold", 3 * MIB) for _ in range(5)))
        await eventually(lambda: door.inside)
        assert await door.post("/pass", 1) == "1"
        assert door.inside == 2
        door.release.set()
        assert await posts == [str(3 * MIB)] * 5
