"""`e_system`'s repairs: `failures`, `retry`, `discard` and `rederive`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from millpond import times
from millpond.bus import parking
from millpond.errors import MillpondError, TryAgain
from millpond.wire.common import Paged
from millpond.wire.system import Count, Discard, Failure, Failures, Rederive, Retry
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.handlers.capture_repair import failed_captures, retry_captures
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.scheduler.events import request_sweep
from millpond_services.scheduler.report import model_report, sweep_report
from millpond_services.scheduler.sweep import reopen
from millpond_services.store.database import Table, Txn
from millpond_services.store.tables import clearing, lanes
from millpond_services.store.tables.progress import PROGRESS, TROUBLED
from millpond_services.store.tables.records import RECORDS


class _Stop(NamedTuple):
    """Where a list of failures goes on. It runs through records, captures and parked events; None is past one."""

    place: bytes | None = b""
    capture: str | None = ""
    parked: int = 1


def _places(call: Call, txn: Txn, table: Table[Any], start: bytes = b"") -> Iterator[bytes]:
    """The table's keys in the lanes that the call reaches."""
    found = [lanes.find_lane(txn, name) for name in call.reach or ()]
    prefixes = [b""] if call.reach is None else sorted(lanes.lane_prefix(lane.number) for lane in found if lane)
    return (place for prefix in prefixes for place, _ in table.scan(txn, prefix, start))


def _failure(txn: Txn, place: bytes) -> Failure:
    row = PROGRESS.require(txn, place)
    component, step = next((name, step) for name, step in row.steps.items() if step.state == "failed")
    lane = RECORDS.require(txn, place).lane
    return Failure(component=component, reason=step.reason, at=times.iso(row.moved_at), sr_id=row.sr_id, lane=lane)


async def failures(call: Call, request: Paged) -> Failures:
    """Parked events belong to no lane, so they are listed only when the call names none."""
    start, first_capture, first_parked = read_cursor(request, _Stop) or _Stop()
    found: list[tuple[_Stop, Failure]] = []
    if start is not None:
        with call.read() as txn:
            places = islice(_places(call, txn, TROUBLED, start), request.page_size + 1)
            found += [(_Stop(place), _failure(txn, place)) for place in places]
    if first_capture is not None:
        captures = failed_captures(call, first_capture, request.page_size + 1)
        found += [(_Stop(None, each.source_id), each) for each in captures]
    if call.reach is None:
        async for seq, parked in parking.parked_from(call.node.broker, first_parked):
            if len(found) > request.page_size:
                break
            failure = Failure(component=parked.component, reason=parked.reason, at=times.iso(parked.at), parked=seq)
            found.append((_Stop(None, None, seq), failure))
    cursor = write_cursor(request, found[-1][0]) if len(found) > request.page_size else None
    return Failures([failure for _, failure in found[: request.page_size]], cursor)


def _chosen(call: Call, sr_ids: list[str] | None, table: Table[Any]) -> list[str]:
    with call.read() as txn:
        if sr_ids is not None:
            return [call.record(txn, sr_id)[1].sr_id for sr_id in sr_ids]
        rows = (PROGRESS.require(txn, place) for place in _places(call, txn, table))
        return [row.sr_id for row in rows if not row.hidden]


def _require_all_lanes(call: Call) -> None:
    if call.grant.lanes is not None:
        raise MillpondError("forbidden", "`parked` events belong to no lane; use a key that is not limited to lanes")


async def retry(call: Call, request: Retry) -> Count:
    broker, parked = call.node.broker, request.parked or []
    everything = request.records is None and request.source_ids is None and request.parked is None
    if parked:
        _require_all_lanes(call)
    elif everything and call.reach is None:
        parked = [seq async for seq, _ in parking.parked_from(broker)]
    with call.read() as txn:
        # Sent again, a parked write gets a new stamp, and would outrank the erasure.
        if parked and clearing.job(txn).running:
            raise TryAgain("an erasure is clearing the parked events; retry them when `status` shows it done")
    records = await reopen(call.node, _chosen(call, None if everything else request.records or [], TROUBLED))
    captures = await retry_captures(call, None if everything else request.source_ids or [])
    return Count(records + captures + sum([await parking.resend(broker, seq) for seq in parked]))


async def discard(call: Call, request: Discard) -> Count:
    return Count(sum([await parking.discard(call.node.broker, seq) for seq in request.parked]))


async def rederive(call: Call, request: Rederive) -> Count:
    if request.records is not None or call.reach is not None:
        return Count(await reopen(call.node, _chosen(call, request.records, PROGRESS), afresh=True))
    await request_sweep(call.node.broker, "request")
    return Count(0)


REPORTS = {"sweep": sweep_report, "model": model_report}

SYSTEM_ACTIONS = [
    Action("failures", "Failed records and parked events, with reasons.", Paged, Failures, failures, needs_lane=False),
    Action("retry", "Run failed records and parked events again.", Retry, Count, retry, "admin", needs_lane=False),
    Action("discard", "Drop parked events.", Discard, Count, discard, "admin", False, all_lanes=True, destructive=True),
    Action(
        "rederive", "Start a sweep, or derive records afresh.", Rederive, Count, rederive, "admin", needs_lane=False
    ),
]
