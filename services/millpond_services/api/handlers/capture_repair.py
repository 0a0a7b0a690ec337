"""`e_system`'s actions on captures (`captures`, `replay` and `park`), and their part in its other actions."""

import heapq
from collections.abc import Iterator
from itertools import islice

import msgspec

from millpond import limits, times
from millpond.bus import parking
from millpond.errors import MillpondError
from millpond.wire.capture import CaptureEntry, Captures, ChosenCaptures, ListCaptures, Park
from millpond.wire.system import Count, Failure
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.capture.queue import enqueue
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.store.database import Txn
from millpond_services.store.tables import captures, counters
from millpond_services.store.tables.capture_work import ReplayCapture
from millpond_services.store.tables.captures import Row
from millpond_services.writes import digest


def _chosen(call: Call, txn: Txn, choice: ChosenCaptures | ListCaptures, start: str = "") -> Iterator[tuple[str, Row]]:
    """In the order of their ids, from `start` on."""
    source_ids: Iterator[str]
    if choice.source_ids is not None:
        source_ids = (each for each in sorted(set(choice.source_ids)) if each >= start)
    elif choice.state in ("pending", "failed"):
        source_ids = captures.ids_in_state(txn, choice.state, start)
    elif call.reach is not None:
        source_ids = heapq.merge(*(captures.ids_in_lane(txn, lane, start) for lane in call.reach))
    else:
        source_ids = (key.decode() for key, _ in captures.CAPTURES.scan(txn, start=start.encode()))
    for source_id in source_ids:
        row = captures.find(txn, source_id)
        if row is None or not call.reaches(row.lane):
            if choice.source_ids is not None:
                raise MillpondError("not_found", f"`source_ids` holds {source_id}, which names no capture")
        elif choice.state in (None, row.state) and choice.source_type in (None, row.payload.source_type):
            yield source_id, row


async def list_captures(call: Call, request: ListCaptures) -> Captures:
    with call.read() as txn:
        found = list(islice(_chosen(call, txn, request, read_cursor(request, str) or ""), request.page_size + 1))
    entries = [
        CaptureEntry(
            source_id=source_id,
            lane=row.lane,
            source_type=row.payload.source_type,
            uri=row.payload.uri,
            version=max(row.version, 0),
            bytes=row.payload.size,
            state=row.state,
            records=row.records,
            reason=row.reason or None,
            updated_at=times.iso(row.at),
        )
        for source_id, row in found[: request.page_size]
    ]
    return Captures(entries, write_cursor(request, found[-1][0]) if len(found) > request.page_size else None)


async def replay(call: Call, request: ChosenCaptures) -> Count:
    count, start = 0, ""
    while True:
        with call.read() as txn:
            chosen = [each for each, _ in islice(_chosen(call, txn, request, start), limits.RECORDS_PER_REQUEST)]
        if not chosen:
            return Count(count)
        results = await call.node.stores.commit([ReplayCapture(each) for each in chosen], bool)
        reopened = [each for each, result in zip(chosen, results, strict=True) if result.unwrap()]
        await enqueue(call.node.broker, reopened)
        count, start = count + len(reopened), chosen[-1] + " "


def failed_captures(call: Call, start: str, most: int) -> list[Failure]:
    with call.read() as txn:
        return [
            Failure(
                component="router",
                reason=row.reason,
                at=times.iso(row.at),
                lane=row.lane,
                source_id=source_id,
                uri=row.payload.uri,
            )
            for source_id, row in islice(_chosen(call, txn, ChosenCaptures(state="failed"), start), most)
        ]


async def retry_captures(call: Call, source_ids: list[str] | None) -> int:
    """Those of these that failed, or all that did."""
    return (await replay(call, ChosenCaptures(source_ids=source_ids, state="failed"))).count


async def park(call: Call, request: Park) -> Count:
    """The message is wrapped, so that a `retry` parks it again and never stores it as if it were a record."""
    broker, body = call.node.broker, msgspec.json.encode({"unmapped_message": request.message})
    identity = digest(request.source, request.identity).hex()
    await parking.park(
        broker, f"source_{request.source.strip()}", request.reason, broker.subject("ingest"), body, identity
    )
    return Count(1)


async def _report(engine: Engine) -> Report:
    with engine.read() as txn:
        counts = {state: count for (state,), count in counters.counts_under(txn, "captures").items()}
    return Report(counts.get("pending", 0), counts.get("failed", 0), counts or None)


REPORTS = {"captures": _report}

SYSTEM_ACTIONS = [
    Action("captures", "Captures, with their states.", ListCaptures, Captures, list_captures, needs_lane=False),
    Action("replay", "Process kept payloads again.", ChosenCaptures, Count, replay, "admin", needs_lane=False),
    Action("park", "Park a message that a source could not map.", Park, Count, park, "admin", False, all_lanes=True),
]
