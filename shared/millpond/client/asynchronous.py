"""The asyncio client."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from millpond.client.batches import Record, batches
from millpond.client.connection import Connection
from millpond.errors import Refusal
from millpond.wire.capture import Accepted
from millpond.wire.common import Page
from millpond.wire.gather import ContextBlock, Total
from millpond.wire.ingest import Outcome, Written
from millpond.wire.keys import Caller
from millpond.wire.read import Records
from millpond.wire.system import Count, EngineStatus, Inspection


class Client(Connection):
    """Use it with `async with`. A refusal raises `MillpondError`; keyword arguments are the operation's fields.

    Reads, and writes that carry a `request_id`, are repeated while the engine is away or full.
    """

    async def ingest(self, /, content: str, **fields: object) -> Written:
        """Stores one record."""
        return await self._request("e_ingest", _once(fields, content=content), Written)

    async def ingest_batch(
        self, /, records: Sequence[Mapping[str, object] | msgspec.Raw], **fields: object
    ) -> list[Outcome]:
        """One request. For each record in order, its result or its refusal."""
        reply = await self._request("e_ingest", _once(fields, records=records), dict[str, list[dict[str, Any]]])
        return [
            msgspec.convert(each, Refusal) if "error" in each else msgspec.convert(each, Written)
            for each in reply["results"]
        ]

    async def ingest_many(
        self, /, records: Iterable[Record], *, request_id: str | None = None, **fields: object
    ) -> list[Outcome]:
        """Any number of records or texts, in as many requests as it takes, stored and answered in order."""
        outcomes: list[Outcome] = []
        for batch in batches(records):
            sendable = [each for each in batch if isinstance(each, msgspec.Raw)]
            part = request_id and f"{request_id}/{len(outcomes)}"
            results = iter(await self.ingest_batch(sendable, request_id=part, **fields) if sendable else ())
            outcomes += [each if isinstance(each, Refusal) else next(results) for each in batch]
        return outcomes

    async def capture(self, /, source_type: str, uri: str, payload: object, **fields: object) -> Accepted:
        """Hands over a mail, page, note or document to be made into records. `payload` is text, JSON or bytes."""
        encoding = "base64" if isinstance(payload, bytes | bytearray | memoryview) else None
        body = _once(fields, source_type=source_type, uri=uri, payload=payload, encoding=encoding)
        return await self._request("e_capture", body, Accepted)

    async def update(self, /, sr_id: str, **fields: object) -> Written:
        """Makes a record's next version."""
        return await self._request("e_update", _once(fields, sr_id=sr_id), Written)

    async def delete(self, /, *sr_ids: str, **fields: object) -> int:
        """Hides records, and returns how many."""
        body = _once(fields, action="delete", sr_ids=sr_ids or None)
        return (await self._request("e_system", body, Count)).count

    async def read(self, /, *sr_ids: str, **fields: object) -> Records:
        """Whole records, by id or by `keys`."""
        return await self._request("e_read", {"sr_ids": sr_ids, **fields}, Records)

    async def find(self, /, query: str, **fields: object) -> Page:
        """The records that best answer a question."""
        return await self._request("e_gather", {"action": "find", "query": query, **fields}, Page)

    async def context(self, /, query: str, **fields: object) -> ContextBlock:
        """The same, as text for a prompt."""
        return await self._request("e_gather", {"action": "context", "query": query, **fields}, ContextBlock)

    async def count(self, /, **fields: object) -> int:
        """How many records match."""
        return (await self._request("e_gather", {"action": "count", **fields}, Total)).total

    async def timeline(self, /, **fields: object) -> Page:
        """Records in time order."""
        return await self._request("e_timeline", fields, Page)

    async def pages(self, operation: str, /, **fields: object) -> AsyncIterator[dict[str, Any]]:
        """Every page of an action that lists, as plain JSON."""
        while True:
            yield (page := await self._request(operation, fields, dict[str, Any]))
            if not page.get("next_cursor"):
                return
            fields["cursor"] = page["next_cursor"]

    async def status(self) -> EngineStatus:
        """Counts of records and work."""
        return await self._request("e_system", {"action": "status"}, EngineStatus)

    async def whoami(self) -> Caller:
        """What this client may do."""
        return await self._request("e_system", {"action": "whoami"}, Caller)

    async def inspect(self, /, sr_id: str, **fields: object) -> Inspection:
        """A record's tags, spans and state in each component."""
        return await self._request("e_system", {"action": "inspect", "sr_id": sr_id, **fields}, Inspection)

    async def until_idle(self) -> EngineStatus:
        """Waits until nothing is pending."""
        while (status := await self.status()).pending:
            await asyncio.sleep(min(0.5, 0.02 + status.pending / 3000))
        return status


def _once(fields: Mapping[str, object], **more: object) -> dict[str, object]:
    """A write's fields, with the `request_id` that makes it safe to repeat."""
    return {**more, **fields, "request_id": fields.get("request_id") or secrets.token_hex(16)}
