"""The asyncio client."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import msgspec

from millpond import discovery
from millpond.client.transports import HttpTransport, NatsTransport, Transport
from millpond.errors import Refusal, TryAgain, as_error, invalid
from millpond.retry import pause
from millpond.wire.common import Page, check_request_size
from millpond.wire.ingest import Outcome, Written
from millpond.wire.read import Records
from millpond.wire.system import EngineStatus, Inspection

T = TypeVar("T")

_FIRST_TRY_SECONDS = 10


class Client:
    """Use it with `async with`. A refusal raises `MillpondError`; keyword arguments are the operation's fields.

    `url` is nats:// or http(s)://; it and `token` default to the environment's, then to the engine on this machine.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 120,
        retries: int = 8,
        prefix: str = "millpond",
    ) -> None:
        url = url or discovery.default_url()
        token = token or discovery.client_token(url)
        self._transport: Transport = (
            HttpTransport(url, token) if url.startswith(("http:", "https:")) else NatsTransport(url, token, prefix)
        )
        self._timeout = timeout
        self._retries = retries

    async def __aenter__(self) -> Self:
        await self._transport.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    async def call(self, operation: str, **fields: object) -> dict[str, Any]:
        """Any operation, answered as plain JSON, and tried once."""
        return await self._request(operation, fields, dict[str, Any], retries=0)

    async def ingest(self, content: str, **fields: object) -> Written:
        return await self._request("e_ingest", {"request_id": _new_id(), "content": content, **fields}, Written)

    async def ingest_batch(
        self, records: Sequence[Mapping[str, object] | msgspec.Raw], **fields: object
    ) -> list[Outcome]:
        """For each record in order, its result or its refusal."""
        body = {"request_id": _new_id(), "records": records, **fields}
        results = (await self._request("e_ingest", body, dict[str, list[dict[str, Any]]]))["results"]
        return [
            msgspec.convert(each, Refusal) if "error" in each else msgspec.convert(each, Written) for each in results
        ]

    async def read(self, *sr_ids: str, **fields: object) -> Records:
        return await self._request("e_read", {"sr_ids": sr_ids, **fields}, Records)

    async def find(self, query: str, **fields: object) -> Page:
        return await self._request("e_gather", {"action": "find", "query": query, **fields}, Page)

    async def timeline(self, **fields: object) -> Page:
        return await self._request("e_timeline", fields, Page)

    async def status(self) -> EngineStatus:
        return await self._request("e_system", {"action": "status"}, EngineStatus)

    async def inspect(self, sr_id: str, **fields: object) -> Inspection:
        return await self._request("e_system", {"action": "inspect", "sr_id": sr_id, **fields}, Inspection)

    async def until_idle(self) -> EngineStatus:
        """Waits until nothing is pending."""
        while (status := await self.status()).pending:
            await asyncio.sleep(min(0.5, 0.02 + status.pending / 3000))
        return status

    async def _request(
        self, operation: str, fields: Mapping[str, object], kind: type[T], retries: int | None = None
    ) -> T:
        try:
            body = msgspec.json.encode({name: value for name, value in fields.items() if value is not None})
        except UnicodeError:
            raise invalid("a text holds half a surrogate pair, which UTF-8 cannot carry; repair or remove it") from None
        check_request_size(len(body))
        retries = self._retries if retries is None else retries
        failures = 0
        while True:
            # A call that died with its process is never answered, so one that is safe to repeat does not wait long.
            timeout = min(self._timeout, _FIRST_TRY_SECONDS * 2**failures) if failures < retries else self._timeout
            try:
                reply = await self._transport.send(operation, body, timeout)
                if reply.startswith(b'{"error":'):
                    raise as_error(msgspec.json.decode(reply, type=Refusal).error)
                return msgspec.json.decode(reply, type=kind)
            except TryAgain:
                if (failures := failures + 1) > retries:
                    raise
            await asyncio.sleep(pause(failures, longest=2))


def _new_id() -> str:
    return secrets.token_hex(16)
