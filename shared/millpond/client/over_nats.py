"""Operations as NATS requests."""

import asyncio
import contextlib
import random

import nats.errors
from nats.aio.client import Client as Nats

from millpond import credentials, discovery
from millpond.client.transports import unanswered, unreachable
from millpond.errors import MillpondError, SetupError
from millpond.wire.common import check_request_size


class NatsTransport:
    def __init__(self, url: str, token: str | None, prefix: str, headers: dict[str, str]) -> None:
        self._url = url
        self._servers = random.sample(servers := url.split(","), len(servers))
        self._token = token
        self._prefix = prefix
        self._headers = headers
        self._nc = Nats()
        self._deadlines: set[asyncio.Timeout] = set()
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
        self._nc = Nats()
        self._servers.append(self._servers.pop(0))
        try:
            await self._nc.connect(
                list(self._servers),
                dont_randomize=True,
                **credentials.broker_options(self._url, token),
                inbox_prefix=credentials.inbox_prefix(self._prefix),
                error_cb=note,
                closed_cb=self._abandon,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
            )
        except SetupError as error:
            raise MillpondError("invalid", str(error)) from None
        except (nats.errors.Error, OSError, TimeoutError) as error:
            with contextlib.suppress(nats.errors.Error, OSError):
                await self._nc.close()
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
        try:
            async with asyncio.timeout(None) as deadline:
                self._deadlines.add(deadline)
                try:
                    return (await nc.request(subject, body, timeout, headers=self._headers or None)).data
                finally:
                    self._deadlines.discard(deadline)
        except (nats.errors.Error, TimeoutError) as error:
            # This server may be frozen, or cut off from the stores. The next call goes to another.
            if len(self._servers) > 1 and nc is self._nc:
                with contextlib.suppress(nats.errors.Error, OSError):
                    await self.close()
            late = isinstance(error, nats.errors.TimeoutError)
            raise unanswered(self._url, timeout) if late else unreachable(self._url) from None

    async def _abandon(self) -> None:
        """Ends the calls whose answers went with the connection; nats-py would let them wait out their timeout."""
        while self._deadlines:
            self._deadlines.pop().reschedule(0)

    async def close(self) -> None:
        if self._nc.is_connected:
            await self._nc.close()
