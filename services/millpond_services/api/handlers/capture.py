"""`e_capture`."""

import asyncio
import contextlib
from functools import cache, partial
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from millpond import limits
from millpond.config.sources import SourcesFile
from millpond.errors import MillpondError, Refusal, as_error, invalid
from millpond.wire.capture import REQUEST_BYTES, Accepted, Capture, Wait
from millpond.wire.common import DEFAULT_LANE, check_lane
from millpond.wire.ingest import WrittenBatch
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.api.engine import Engine
from millpond_services.api.room import Room
from millpond_services.api.searchable import WAIT_SECONDS, until_searchable
from millpond_services.capture.body import Change, read_body
from millpond_services.capture.packs import packs
from millpond_services.capture.queue import enqueue
from millpond_services.store.database import Txn
from millpond_services.store.tables import captures
from millpond_services.store.tables.capture_intake import DeleteCapture, KeepCapture, StagePiece, needless

Outcome = Accepted | Refusal

_LARGE = Room(3 * REQUEST_BYTES, turn_seconds=0)
"""Their bodies have arrived already, so those that waited would take the room that other calls need."""


@cache
def _source_types(conf: Path | None) -> list[str]:
    return SourcesFile(conf).source_types


def _lane_for(call: Call, named: str | None) -> str:
    lane = named or call.grant.implied_lane
    if lane is None and call.node.config.settings.require_lane:
        raise invalid("`lane` is required by this engine; name one")
    return call.grant.check(check_lane(lane or DEFAULT_LANE))


async def capture(call: Call, data: bytes) -> Accepted | WrittenBatch:
    async with _LARGE.taken(len(data)) if len(data) > limits.REQUEST_BYTES else contextlib.nullcontext():
        return await _capture(call, data)


async def _capture(call: Call, data: bytes) -> Accepted | WrittenBatch:
    read = partial(read_body, data, _source_types(call.node.config.folder), partial(_lane_for, call))
    body = await asyncio.to_thread(read) if len(data) > 8 * limits.MIB else read()
    changes = {index: each for index, each in enumerate(body.changes) if isinstance(each, Change)}
    results = await _commit(call.engine, changes)
    if body.wait != "accepted":
        waited = {index: each for index, each in results.items() if isinstance(each, Accepted) and each.state is UNSET}
        lanes = {each.source_id: changes[index].command.lane for index, each in waited.items()}
        results |= zip(waited, await _processed(call.engine, list(waited.values()), lanes, body.wait), strict=True)
    outcomes: list[object] = [
        Refusal(each.problem) if isinstance(each, MillpondError) else results[index]
        for index, each in enumerate(body.changes)
    ]
    if body.batch:
        return WrittenBatch(outcomes)
    if isinstance(only := outcomes[0], Refusal):
        raise as_error(only.error)
    return results[0]  # type: ignore[return-value]


async def _commit(engine: Engine, changes: dict[int, Change]) -> dict[int, Outcome]:
    """A payload that is already held, or was erased, is kept out of the log."""
    results: dict[int, Outcome] = {}
    commands: list[tuple[int, StagePiece | KeepCapture | DeleteCapture]] = []
    changed: dict[str, None] = {}
    await engine.freshness.catch_up()
    with engine.read() as txn:
        for index, change in changes.items():
            source_id = change.command.source_id
            if source_id not in changed and (answer := needless(txn, change.command)):
                results[index] = answer
            else:
                changed[source_id] = None
                commands += [*((index, piece) for piece in change.pieces), (index, change.command)]
    for pack in packs(commands):
        answers = await engine.node.stores.commit([command for _, command in pack], Accepted)
        for (index, _), result in zip(pack, answers, strict=True):
            if outcome := Refusal(result.problem) if result.problem else result.value:
                results[index] = outcome
    await enqueue(engine.node.broker, list(changed))
    return results


async def _processed(engine: Engine, accepted: list[Accepted], lanes: dict[str, str], wait: Wait) -> list[Accepted]:
    """With the state of each once the router is done with it, or once the wait is over."""
    waiting = list(lanes)

    def row_of(txn: Txn, source_id: str) -> captures.Row | None:
        row = captures.find(txn, source_id)
        return row if row and row.lane == lanes[source_id] else None

    def finished(txn: Txn) -> bool:
        while waiting and not ((row := row_of(txn, waiting[-1])) and row.state == "pending"):
            waiting.pop()
        return not waiting

    await engine.freshness.catch_up()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(WAIT_SECONDS):
            await engine.store.until(finished)
    with engine.read() as txn:
        rows = {source_id: row for source_id in lanes if (row := row_of(txn, source_id))}
    sr_ids = {
        source_id: captures.record_ids(row.lane, source_id, 0, row.records)
        for source_id, row in rows.items()
        if wait == "searchable" and row.state == "done"
    }
    missing = await until_searchable(engine, [sr_id for each in sr_ids.values() for sr_id in each]) if sr_ids else {}

    def described(each: Accepted) -> Accepted:
        if (row := rows.get(each.source_id)) is None:
            return each
        degraded = sorted({plugin for sr_id in sr_ids.get(each.source_id, ()) for plugin in missing[sr_id]})
        records = row.records if row.state == "done" else UNSET
        return replace(each, state=row.state, records=records, reason=row.reason or UNSET, degraded=degraded)

    return [described(each) for each in accepted]


_SUMMARY = "Hand over a mail, note, document or other payload, or many under `captures`, to be made into records."
OPERATION = Operation(
    "e_capture",
    _SUMMARY,
    [Action("capture", _SUMMARY, Capture, Accepted | WrittenBatch, capture, "write", raw=True)],
    "capture",
    REQUEST_BYTES,
)
