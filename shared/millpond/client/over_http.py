"""Operations as HTTP requests."""

import asyncio
import io

import aiohttp

from millpond import discovery
from millpond.client.transports import unanswered, unreachable


class HttpTransport:
    def __init__(self, url: str, token: str | None, headers: dict[str, str] | None = None) -> None:
        self._url = url.rstrip("/")
        self._token = token
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        self._http: aiohttp.ClientSession | None = None

    async def open(self) -> None:
        """Connections are made as calls need them."""

    async def send(self, operation: str, body: bytes, timeout: float) -> bytes:
        self._http = self._http or aiohttp.ClientSession(headers=self._headers, timeout=aiohttp.ClientTimeout())
        self._token = self._token or discovery.client_token(self._url)
        try:
            async with (
                asyncio.timeout(timeout),
                self._http.post(
                    f"{self._url}/api/v2/{operation.removeprefix('e_')}",
                    data=io.BytesIO(body) if len(body) > 65536 else body,
                    headers={"Authorization": f"Bearer {self._token.strip()}"} if self._token else None,
                ) as response,
            ):
                if response.content_type == "application/json":
                    return await response.read()
        except TimeoutError:
            raise unanswered(self._url, timeout) from None
        except aiohttp.ClientError:
            pass
        raise unreachable(self._url)

    async def close(self) -> None:
        if self._http:
            await self._http.close()
        self._http = None
