"""Before nats-py leaves a server it sends all that it holds, however long the server is silent.

It has no public way to give up, so this file alone reaches into it.
"""

from nats.aio.client import Client


def hang_up(nc: Client) -> None:
    """Ends the socket, and drops what it has not sent."""
    if writer := getattr(nc._transport, "_io_writer", None):
        writer.transport.abort()


class Impatient(Client):
    async def _attempt_reconnect(self) -> None:
        hang_up(self)
        await super()._attempt_reconnect()
