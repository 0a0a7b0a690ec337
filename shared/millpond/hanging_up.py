"""When and how to leave a server. nats-py has no public way to change either, so this file alone reaches into it.

It takes a server for dead whose pongs wait behind other data. And before it leaves one, it sends all that it holds,
however long the server is silent.
"""

from nats.aio.client import Client
from nats.protocol.parser import Parser


def hang_up(nc: Client) -> None:
    """Ends the socket, and drops what it has not sent."""
    if writer := getattr(nc._transport, "_io_writer", None):
        writer.transport.abort()


class _Hearing(Parser):
    async def parse(self, data: bytes = b"") -> None:
        self.nc._pings_outstanding = 0
        await super().parse(data)


class Impatient(Client):
    """Leaves a server only if it sends nothing at all, and then at once."""

    def __init__(self) -> None:
        super().__init__()
        self._ps = _Hearing(self)

    async def _attempt_reconnect(self) -> None:
        hang_up(self)
        await super()._attempt_reconnect()
