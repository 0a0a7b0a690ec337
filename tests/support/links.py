"""A TCP proxy on loopback that can be slow, or fall silent as a cut network does."""

import asyncio
import contextlib

from tests.support.engines import free_port


class Link:
    """Carries connections from `port` to `target`. While `up` is clear, nothing passes, not even a close."""

    def __init__(self, target, bytes_per_second=None):
        self.port = free_port()
        self.up = asyncio.Event()
        self.up.set()
        self._target = target
        self._pace = bytes_per_second
        self._carrying = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", self.port)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._carrying:
            task.cancel()
        await asyncio.gather(*self._carrying, return_exceptions=True)

    def _accept(self, reader, writer):
        task = asyncio.create_task(self._carry(reader, writer))
        self._carrying.add(task)
        task.add_done_callback(self._carrying.discard)
        task.add_done_callback(lambda _: writer.transport.abort())

    async def _carry(self, near_reader, near_writer):
        await self.up.wait()
        with contextlib.suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
            try:
                await asyncio.gather(self._pump(near_reader, far_writer), self._pump(far_reader, near_writer))
            finally:
                far_writer.transport.abort()

    async def _pump(self, reader, writer):
        with contextlib.suppress(OSError):
            while data := await reader.read(256 * 1024):
                await self.up.wait()
                if writer.is_closing():
                    break
                writer.write(data)
                await writer.drain()
                if self._pace:
                    await asyncio.sleep(len(data) / self._pace)
        await self.up.wait()
        writer.close()
