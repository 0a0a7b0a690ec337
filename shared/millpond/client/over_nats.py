"""Operations as NATS requests."""

import asyncio
import contextlib
import random
from functools import partial

import nats.errors
from nats.aio.client import Client as Nats

from millpond import credentials, discovery
from millpond.client.transports import unanswered, unreachable
from millpond.errors import MillpondError, SetupError
from millpond.hanging_up import hang_up
from millpond.wire.common import check_request_size

_UNAVAILABLE = b'{"error":{"code":"unavailable"'
_CLOSE_SECONDS = 1


class NatsTransport:
    def __init__(self, url: str, token: str | None, prefix: str, headers: dict[str, str]) -> None:
        self._url = url
        self._servers = random.sample(servers := url.split(","), len(servers))
        self._token = token
        self._prefix = prefix
        self._headers = headers
        self._nc = Nats()
        self._calls: dict[Nats, set[asyncio.Timeout]] = {}
        """By connection. One that is no longer `_nc` stays open until its last call ends."""
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        async with self._opening:
            if not self._nc.is_connected:
                await self._connect()

    async def _connect(self) -> None:
        failures: list[Exception] = []

        async def note(error: Exception) -> None:
            if not self._nc.is_connected:
                failures.append(error)

        # Looked up now, since the engine may have made its token after this client was.
        token = self._token or discovery.client_token(self._url)
        if token and token.startswith(discovery.KEY_PREFIX):
            raise MillpondError("unauthorized", "a limited key works over HTTP only; set MILLPOND_URL")
        nc = self._nc = Nats()
        self._servers.append(self._servers.pop(0))
        try:
            await nc.connect(
                list(self._servers),
                dont_randomize=True,
                **credentials.broker_options(self._url, token),
                inbox_prefix=credentials.inbox_prefix(self._prefix),
                error_cb=note,
                closed_cb=partial(self._abandon, nc),
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                # Past any other size a request waits to be flushed, which its timeout does not cover.
                pending_size=0,
            )
        except SetupError as error:
            raise MillpondError("invalid", str(error)) from None
        except (nats.errors.Error, OSError, TimeoutError) as error:
            with contextlib.suppress(nats.errors.Error, OSError):
                await nc.close()
            if remedy := next(filter(None, map(credentials.refusal, [error, *failures])), None):
                raise MillpondError("unauthorized", remedy) from None
            raise unreachable(self._url) from None

    async def send(self, operation: str, body: bytes, timeout: float) -> bytes:
        if not self._nc.is_connected:
            await self.open()
        # The broker counts headers too, and hangs up on a message that is too large.
        check_request_size(len(body), self._nc.max_payload - len(str(self._headers)) - 64)
        subject = f"{self._prefix}.api.{operation}"
        nc = self._nc
        calls = self._calls.setdefault(nc, set())
        try:
            async with asyncio.timeout(None) as deadline:
                calls.add(deadline)
                try:
                    reply = (await nc.request(subject, body, timeout, headers=self._headers or None)).data
                finally:
                    calls.discard(deadline)
            # A server that is cut off from its cluster still reaches the stores beside it, and they can only refuse.
            if len(self._servers) > 1 and nc is self._nc and reply.startswith(_UNAVAILABLE):
                self._nc = Nats()
            return reply
        except (nats.errors.Error, TimeoutError) as error:
            # This server may be frozen, or cut off from the stores. The next call goes to another.
            if len(self._servers) > 1:
                await _close(nc)
            late = isinstance(error, nats.errors.TimeoutError)
            raise unanswered(self._url, timeout) if late else unreachable(self._url) from None
        finally:
            if nc is not self._nc and not calls:
                await _close(nc)

    async def _abandon(self, nc: Nats) -> None:
        """Ends the calls whose answers went with the connection; nats-py would let them wait out their timeout."""
        calls = self._calls.pop(nc, set())
        while calls:
            calls.pop().reschedule(0)

    async def close(self) -> None:
        for nc in {self._nc, *self._calls}:
            await _close(nc)


async def _close(nc: Nats) -> None:
    if nc.is_connected:
        giving_up = asyncio.get_running_loop().call_later(_CLOSE_SECONDS, hang_up, nc)
        with contextlib.suppress(nats.errors.Error, OSError):
            await nc.close()
        giving_up.cancel()
