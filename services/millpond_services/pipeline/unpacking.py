"""Turns intake messages into stamped writes, and parks the published records that are not valid."""

import msgspec

from millpond.bus.parking import park
from millpond.bus.pull import Delivery
from millpond.errors import MillpondError
from millpond.logs import log
from millpond_services.ingest_body import IngestBody, claim_for
from millpond_services.node import Node
from millpond_services.pipeline.events import Submission, WriteEvent
from millpond_services.writes import Stamp

_read_submission = msgspec.msgpack.Decoder(Submission).decode


async def unpack_intake(node: Node, batch: list[Delivery]) -> list[WriteEvent]:
    events = []
    published = node.broker.subject("ingest")
    for delivery in batch:
        if delivery.subject == published:
            events += await _unpack_published(node, delivery)
            continue
        submission = _read_submission(delivery.data)
        for index, write in enumerate(submission.writes):
            claim = submission.claims[index] if submission.claims else None
            events.append(WriteEvent(Stamp(delivery.time, delivery.seq, index), write, submission.reply, claim))
    return events


async def _unpack_published(node: Node, delivery: Delivery) -> list[WriteEvent]:
    async def refuse(error: MillpondError, body: bytes, index: int | None = None) -> None:
        log.warning("event_parked", component="validate", seq=delivery.seq, index=index, code=error.code)
        reason = error.message if index is None else f"records[{index}]: {error.message}"
        await park(node.broker, "validate", reason, delivery.subject, body, f"{delivery.time}-{delivery.seq}-{index}")

    try:
        body = IngestBody(delivery.data, node.config.settings)
    except MillpondError as error:
        await refuse(error, delivery.data)
        return []
    events = []
    for index, put in enumerate(body.puts()):
        if not isinstance(put, MillpondError):
            stamp = Stamp(delivery.time, delivery.seq, index)
            events.append(WriteEvent(stamp, put, claim=claim_for(body.request_id, index, put)))
        elif body.records is None:
            await refuse(put, delivery.data)
        else:
            await refuse(put, msgspec.json.encode({"lane": body.lane, "records": [body.records[index]]}), index)
    return events
