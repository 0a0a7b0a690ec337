"""Calls to one engine: encoding, refusals and retries."""

import asyncio
import contextlib
import os
import random
from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec

from millpond import discovery, limits
from millpond.client.transports import Transport, transport_for
from millpond.errors import TryAgain, invalid
from millpond.wire import capture
from millpond.wire.common import check_request_size, raise_refusal
from millpond.wire.keys import Access, Limit

_FIRST_TRY_SECONDS = 10
_LONGEST_PAUSE = 2


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeError:
        raise invalid("a text holds half a surrogate pair, which UTF-8 cannot carry; repair or remove it") from None


class Connection:
    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 120,
        retries: int = 8,
        prefix: str | None = None,
        lanes: Sequence[str] | None = None,
        access: Access = "admin",
    ) -> None:
        """`url` is nats:// or http(s)://; it and `token` default to the environment's, then to this machine's engine.

        `lanes` and `access` have the engine treat this client as a key with those limits. One lane is implied.
        """
        self.url = url or discovery.default_url(token)
        prefix = prefix or os.environ.get("MILLPOND_PREFIX") or "millpond"
        limit = Limit(access, None if lanes is None else [lanes] if isinstance(lanes, str) else list(lanes))
        self._transport: Transport = transport_for(self.url, token, prefix, {} if limit == Limit() else limit.header())
        self._timeout = timeout
        self._retries = retries
        self._large_turn = asyncio.Lock()

    async def __aenter__(self) -> Self:
        await self._transport.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    async def call(self, operation: str, /, **fields: object) -> dict[str, Any]:
        """Any operation, answered as plain JSON, and tried once."""
        return await self._request(operation, fields, dict[str, Any], retries=0)

    async def _request[T](
        self, operation: str, fields: Mapping[str, object], kind: type[T], retries: int | None = None
    ) -> T:
        body = encode({name: value for name, value in fields.items() if value is not None})
        check_request_size(len(body), capture.REQUEST_BYTES if operation == "e_capture" else limits.REQUEST_BYTES)
        retries = self._retries if retries is None else retries
        failures = 0
        while True:
            # A call that died with its process is never answered, so one that is safe to repeat does not wait long.
            timeout = min(self._timeout, _FIRST_TRY_SECONDS * 2**failures) if failures < retries else self._timeout
            try:
                # The engine has room for few of the largest captures, so sending more at once only gets them refused.
                async with self._large_turn if len(body) > limits.REQUEST_BYTES else contextlib.nullcontext():
                    reply = await self._transport.send(operation, body, timeout)
                return msgspec.json.decode(raise_refusal(reply), type=kind)
            except TryAgain:
                if (failures := failures + 1) > retries:
                    raise
            # At random, so that the clients of a restarting engine do not all come back together.
            await asyncio.sleep(min(_LONGEST_PAUSE, 0.025 * 2 ** min(failures, 10)) * random.uniform(0.75, 1.25))
