"""Sends captures and records to the engine in batches, and keeps count of what became of them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec
from msgspec import Raw

from millpond import limits
from millpond.client import Client
from millpond.errors import MillpondError, Refusal
from millpond.wire.capture import Accepted
from millpond_services.files.items import Capture, Failed, Item, Row, Skipped
from millpond_services.sources import asking
from millpond_services.sources.summary import ERASED, Result, Summary

_BATCH_BYTES = 2 * limits.MIB
_BATCH_CAPTURES = 256
_BATCHES_AT_ONCE = 3

type Listener = Callable[[Result], None]


@dataclass(frozen=True)
class _Entry:
    body: Raw
    origin: str
    line: int | None = None
    listener: Listener | None = None
    deletion: bool = False
    record: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Batch:
    entries: list[_Entry] = field(default_factory=list)
    size: int = 0
    uris: set[str] = field(default_factory=set)


class Outbox:
    """Use it with `async with`. It holds a few batches at most, and keeps the order of writes to any one uri or key.

    Methods raise `TryAgain` if the engine stays away. An item that is refused is a failure in `summary`.
    """

    def __init__(self, client: Client, lane: str | None, *, searchable: bool = False, force: bool = False) -> None:
        self.summary = Summary()
        self._client = client
        self._lane = lane
        self._wait = "searchable" if searchable else "stored"
        self._force = force
        self._captures, self._rows = _Batch(), _Batch()
        self._sending: dict[asyncio.Task[None], _Batch] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                await self.flush()
        finally:
            for task in self._sending:
                task.cancel()
            await asyncio.gather(*self._sending, return_exceptions=True)

    async def add(self, item: Item, origin: str = "", listener: Listener | None = None) -> None:
        """`origin` names the item in a failure. `listener` has heard its result by the time that `flush` returns."""
        if isinstance(item, Skipped):
            self.summary.skips.append(item)
        elif isinstance(item, Failed):
            self.summary.failures.append(item)
        elif isinstance(item, Row):
            if body := self._encoded(item.record, origin, item.line):
                await self._add_row(_Entry(body, origin, item.line, listener, record=item.record))
        elif not item.payload or item.payload.isspace():
            self.summary.skips.append(Skipped(origin or item.uri, "it is empty"))
        else:
            fields = msgspec.structs.asdict(item) | {"encoding": "base64", "force": self._force}
            if body := self._encoded(fields, origin := _origin_of(item, origin)):
                await self._add_capture(_Entry(body, origin, listener=listener), item.uri)

    async def delete(self, name: str) -> None:
        """Deletes a plain record by its `sr_id`, or a capture's records by its `source_id`."""
        if name.startswith("sr_"):
            try:
                await self._call("e_system", action="delete", sr_ids=[name])
            except MillpondError as error:
                if error.code != "not_found":
                    raise
            self.summary.deleted += 1
        else:
            body = Raw(msgspec.json.encode({"source_id": name, "deleted": True}))
            await self._add_capture(_Entry(body, name, deletion=True), name)

    async def flush(self) -> None:
        """Returns once the engine has answered for everything added."""
        await self._send_rows()
        await self._start_captures()
        while self._sending:
            await self._finish_one()

    def _encoded(self, fields: dict[str, Any], origin: str, line: int | None = None) -> Raw | None:
        try:
            return Raw(msgspec.json.encode(fields))
        except (UnicodeError, RecursionError) as error:
            self.summary.failures.append(
                Failed(origin, f"JSON in UTF-8 cannot carry it ({type(error).__name__})", line)
            )
            return None

    async def _add_row(self, entry: _Entry) -> None:
        if self._rows.size + len(entry.body) > limits.MIB or len(self._rows.entries) == limits.RECORDS_PER_REQUEST:
            await self._send_rows()
        self._rows.entries.append(entry)
        self._rows.size += len(entry.body)

    async def _add_capture(self, entry: _Entry, uri: str) -> None:
        if self._captures.size + len(entry.body) > _BATCH_BYTES or len(self._captures.entries) == _BATCH_CAPTURES:
            await self._start_captures()
        self._captures.entries.append(entry)
        self._captures.size += len(entry.body)
        self._captures.uris.add(uri)

    async def _send_rows(self) -> None:
        batch, self._rows = self._rows, _Batch()
        records = [] if self._force else [each.record for each in batch.entries]
        erased = await asking.erased_among(self._client, self._lane, records)
        due = []
        for position, entry in enumerate(batch.entries):
            if position in erased:
                self.summary.skips.append(Skipped(entry.origin, f"line {entry.line}: {ERASED}"))
            else:
                due.append(entry)
        if due:
            # Asking first keeps erased text off the disk. The store checks again, for an erasure since then.
            fields = {"lane": self._lane, "wait": self._wait, "unless_erased": not self._force}
            sending = self._client.ingest_batch([each.body for each in due], **fields)
            for entry, result in zip(due, await _results(sending, due), strict=True):
                self._count(entry, result)

    async def _start_captures(self) -> None:
        batch, self._captures = self._captures, _Batch()
        while len(self._sending) == _BATCHES_AT_ONCE or any(
            batch.uris & other.uris or other.size > _BATCH_BYTES for other in self._sending.values()
        ):
            await self._finish_one()
        if batch.entries:
            self._sending[asyncio.create_task(self._send_captures(batch.entries))] = batch
            await asyncio.sleep(0.001)  # Lets the request leave before the caller goes back to reading.

    async def _finish_one(self) -> None:
        done, _ = await asyncio.wait(self._sending, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del self._sending[task]
            task.result()

    async def _send_captures(self, entries: list[_Entry]) -> None:
        for entry, first in zip(entries, await _results(self._capture(entries), entries), strict=True):
            result = first
            while self._wait == "searchable" and isinstance(result, Accepted) and result.state == "pending":
                [again] = await self._capture([entry])
                result = msgspec.structs.replace(again, status=result.status) if isinstance(again, Accepted) else again
            self._count(entry, result)

    async def _capture(self, entries: list[_Entry]) -> list[Accepted | Refusal]:
        results = (await self._call("e_capture", captures=[each.body for each in entries], wait=self._wait))["results"]
        return [
            msgspec.convert(each, Refusal) if "error" in each else msgspec.convert(each, Accepted) for each in results
        ]

    async def _call(self, operation: str, **fields: object) -> dict[str, Any]:
        return await asking.call(self._client, operation, lane=self._lane, **fields)

    def _count(self, entry: _Entry, result: Result) -> None:
        if entry.listener:
            entry.listener(result)
        self.summary.count(result, entry.origin, entry.line, deletion=entry.deletion)


async def _results(sending: Awaitable[Sequence[Result]], entries: list[_Entry]) -> Sequence[Result]:
    """A request that is too large holds one item, and is that item's failure."""
    try:
        return await sending
    except MillpondError as error:
        if error.code != "too_large":
            raise
        return [Refusal(error.problem) for _ in entries]


def _origin_of(item: Capture, origin: str) -> str:
    """The file, and the part of it if it holds many."""
    _, mark, part = item.uri.partition("#")
    return f"{origin}{mark}{part}" if origin else item.uri
