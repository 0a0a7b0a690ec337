"""Carries an operation's bytes to an engine and back, over NATS or HTTP."""

import asyncio
import io
from typing import Protocol

import aiohttp
import nats.errors
from nats.aio.client import Client as Nats

from millpond.errors import MillpondError, TryAgain


class Transport(Protocol):
    async def open(self) -> None: ...

    async def send(self, operation: str, body: bytes, timeout: float) -> bytes:
        """Raises `TryAgain` if no answer came, in which case the call may still have been carried out."""

    async def close(self) -> None: ...


def _unreachable(url: str) -> TryAgain:
    return TryAgain(f"no engine answers at {url.rpartition('@')[2]}; start one with `millpond serve`")


class NatsTransport:
    def __init__(self, url: str, token: str | None, prefix: str) -> None:
        self._url = url
        self._token = token
        self._prefix = prefix
        self._nc = Nats()
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        async with self._opening:
            if not self._nc.is_connected:
                await self._connect()

    async def _connect(self) -> None:
        async def ignore(_error: Exception) -> None:
            """Each failure also reaches the call that it affects."""

        self._nc = Nats()
        try:
            await self._nc.connect(
                self._url.split(","),
                token=self._token,
                error_cb=ignore,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
            )
        except (nats.errors.Error, OSError, TimeoutError) as error:
            if "authorization" in str(error).lower():
                raise MillpondError("unauthorized", "the broker refused the token; set MILLPOND_TOKEN") from None
            raise _unreachable(self._url) from None

    async def send(self, operation: str, body: bytes, timeout: float) -> bytes:
        if not self._nc.is_connected:
            await self.open()
        try:
            return (await self._nc.request(f"{self._prefix}.api.{operation}", body, timeout)).data
        except nats.errors.Error:
            raise _unreachable(self._url) from None

    async def close(self) -> None:
        if self._nc.is_connected:
            await self._nc.close()


class HttpTransport:
    def __init__(self, url: str, token: str | None) -> None:
        self._url = url.rstrip("/")
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    async def open(self) -> None:
        self._http = aiohttp.ClientSession(headers=self._headers)

    async def send(self, operation: str, body: bytes, timeout: float) -> bytes:
        url = f"{self._url}/api/v2/{operation.removeprefix('e_')}"
        try:
            async with (
                asyncio.timeout(timeout),
                self._http.post(url, data=io.BytesIO(body) if len(body) > 65536 else body) as response,
            ):
                if response.content_type == "application/json":
                    return await response.read()
        except (aiohttp.ClientError, TimeoutError):
            pass
        raise _unreachable(self._url)

    async def close(self) -> None:
        await self._http.close()
