"""The `router` service: gives each pending capture to its processor, and puts the records through intake.

Any number of copies may run. Every write carries its capture's fence, so the store refuses what a slow copy made from a
payload that has since been replaced, deleted or erased.
"""

import asyncio
import contextlib
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from millpond import limits
from millpond.bus.consumer import Consumer
from millpond.bus.pull import Delivery
from millpond.errors import MillpondError, TryAgain
from millpond.logs import log
from millpond.wire.ingest import NewRecord
from millpond_services.api.intake import Intake
from millpond_services.capture.packs import PACK_BYTES, packs
from millpond_services.capture.parser import Parsed
from millpond_services.capture.parsing import Parsing
from millpond_services.capture.processors.base import Captured
from millpond_services.capture.queue import IDS_AT_ONCE, QUEUE, enqueue
from millpond_services.capture.repeats import drop_repeats
from millpond_services.ingest_body import read_record
from millpond_services.node import Node
from millpond_services.store.tables.capture_work import (
    CaptureJobs,
    CapturePiece,
    FinishCapture,
    Job,
    PendingCaptures,
    ReserveRecords,
)
from millpond_services.store.tables.captures import record_ids, record_key, text_mark
from millpond_services.writes import Put, SetDeleted, Write

_LOOK_SECONDS = 2
_MISSED_AT_ONCE = 10_000
_WORKERS = 3
"""One batch is parsed while others are written."""


@dataclass
class _Outcome:
    job: Job
    writes: list[Write] = field(default_factory=list)
    records: int = 0
    failure: str = ""


class Router:
    def __init__(self, node: Node, intake: Intake, parsing: Parsing) -> None:
        self._node = node
        self._intake = intake
        self._parsing = parsing
        self._mail_turn = asyncio.Lock()

    async def handle(self, batch: list[Delivery]) -> None:
        queued = (msgspec.json.decode(delivery.data, type=list[str]) for delivery in batch)
        source_ids = list(dict.fromkeys(source_id for each in queued for source_id in each))
        read: list[tuple[Job, Parsed]] = []
        size = 0
        for job in await self._node.stores.ask(CaptureJobs(source_ids), list[Job]):
            read.append((job, parsed := await self._parse(job)))
            if (size := size + sum(len(record.content) for record in parsed.records)) > PACK_BYTES:
                await self._store(read)
                read, size = [], 0
        await self._store(read)

    async def _parse(self, job: Job) -> Parsed:
        row, payload = job.row, job.row.payload
        if row.deleted:
            return Parsed()
        data = job.data or await self._fetch(job)
        if len(data) != payload.size:
            return Parsed(failure="the store no longer holds the whole payload; capture it again")
        metadata = msgspec.json.decode(payload.metadata, type=dict[str, Any])
        zone = self._node.config.settings.timezone
        return await self._parsing.parse(Captured(payload.source_type, payload.uri, data, metadata, row.lane, zone))

    async def _store(self, read: list[tuple[Job, Parsed]]) -> None:
        mails = [(job, each.records) for job, each in read if each.records and job.row.payload.source_type == "email"]
        # Each batch of mail has to see the one before it. Two routers that miss each other leave only a repeat.
        async with self._mail_turn if mails else contextlib.nullcontext():
            cuts = await drop_repeats(self._node.stores, mails) if mails else []
            await self._write([self._outcome(job, parsed) for job, parsed in read], cuts)

    def _outcome(self, job: Job, parsed: Parsed) -> _Outcome:
        if parsed.failure:
            return _Outcome(job, failure=parsed.failure)
        try:
            return self._replace_with(job, parsed.records)
        except MillpondError as error:
            source_type = job.row.payload.source_type
            return _Outcome(job, failure=f"the {source_type} processor made an invalid record: {error.message}")

    async def _fetch(self, job: Job) -> bytes:
        pieces = [CapturePiece(job.source_id, job.row.payload.digest, n) for n in range(job.row.payload.pieces)]
        return b"".join([await self._node.stores.ask(piece, bytes) for piece in pieces])

    def _replace_with(self, job: Job, records: list[NewRecord]) -> _Outcome:
        """The writes that make these the capture's only records."""
        row, erased, hidden = job.row, set(job.erased), set(job.hidden)
        gone = record_ids(row.lane, job.source_id, len(records), row.reserved)
        writes: list[Write] = []
        for position, record in enumerate(records):
            if erased and text_mark(job.source_id, sha256(record.content.encode()).hexdigest()) in erased:
                gone += record_ids(row.lane, job.source_id, position, position + 1)
            elif position not in hidden:
                writes.append(self._put(job, position, record))
        for start in range(0, len(gone), limits.RECORDS_PER_REQUEST):
            writes.append(SetDeleted(True, gone[start : start + limits.RECORDS_PER_REQUEST], fence=job.fence))
        return _Outcome(job, writes, len(records))

    def _put(self, job: Job, position: int, record: NewRecord) -> Put:
        payload, key = job.row.payload, record_key(job.source_id, position)
        placed = replace(record, lane=job.row.lane, key=key, source_type=payload.source_type)
        put = read_record(placed, self._node.config.settings)
        return replace(put, uri=payload.uri, source_id=job.source_id, fence=job.fence)

    async def _write(self, outcomes: list[_Outcome], cuts: list[Write]) -> None:
        stores = self._node.stores
        growing = [each for each in outcomes if each.records > each.job.row.reserved]
        await stores.commit([ReserveRecords(each.job.fence, each.records) for each in growing], bool)
        for pack in packs((index, write) for index, each in enumerate(outcomes) for write in each.writes):
            for (index, _), answer in zip(pack, await self._intake.submit([write for _, write in pack]), strict=True):
                if answer.problem:
                    outcomes[index].failure = answer.problem.message
        if not any(each.failure for each in outcomes if each.writes):
            for pack in packs(enumerate(cuts)):
                await self._intake.submit([write for _, write in pack])
        # The store ignores the outcome of a job that was overtaken, the refusals at its fence included.
        endings = [FinishCapture(each.job.fence, each.records, each.failure[:1000]) for each in outcomes]
        for each, result in zip(outcomes, await stores.commit(endings, bool), strict=True):
            if each.failure and result.value:
                log.warning("capture_failed", source_id=each.job.source_id)


async def _find_missed(node: Node, parsing: Parsing) -> None:
    """Queues the captures that are pending while the queue is empty: it was lost, or a publish to it was."""
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        await parsing.stop_if_idle()
        with contextlib.suppress(TryAgain):
            if not await QUEUE.backlog(node.broker):
                missed = await node.stores.ask(PendingCaptures(_MISSED_AT_ONCE), list[str], fresh=False)
                await enqueue(node.broker, missed)


async def serve(node: Node) -> None:
    intake, parsing = Intake(node.broker), Parsing()
    await intake.listen()
    router = Router(node, intake, parsing)
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(_find_missed(node, parsing))
            await Consumer(node.broker, QUEUE, router.handle, IDS_AT_ONCE * 40, _WORKERS).run()
    finally:
        await parsing.stop()
