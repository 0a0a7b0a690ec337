"""What the router asks and tells the store. The store alone knows which captures are still to be processed."""

from itertools import islice

from msgspec import Struct

from millpond import limits
from millpond.bus.commit import Command, Question
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import captures, fences, records
from millpond_services.store.tables.capture_intake import reopen
from millpond_services.store.tables.captures import ERASURES, PIECES, Row
from millpond_services.store.tables.fences import Fence

_ANSWER_BYTES = 4 * limits.MIB


class Job(Struct, frozen=True, array_like=True):
    source_id: str
    fence: Fence
    row: Row
    hidden: list[int]
    """The positions whose records a user deleted, which a replay leaves deleted."""
    erased: list[bytes]
    """The marks of texts that were erased from it."""
    data: bytes | None
    """None if it has to be asked for piece by piece."""


class PendingCaptures(Question[list[str]], frozen=True):
    most: int


class CaptureJobs(Question[list[Job]], frozen=True):
    """For those of these captures that are pending."""

    source_ids: list[str]


class CapturePiece(Question[bytes], frozen=True):
    """Empty if the payload has been replaced or erased."""

    source_id: str
    digest: bytes
    index: int


class ReserveRecords(Command[bool], frozen=True):
    """Comes before the records are written, so that a later version knows how many it may have to delete."""

    fence: Fence
    count: int


class FinishCapture(Command[bool], frozen=True):
    fence: Fence
    records: int
    failure: str = ""


class ReplayCapture(Command[bool], frozen=True):
    source_id: str


def pending_captures(txn: Txn, question: PendingCaptures) -> list[str]:
    return list(islice(captures.ids_in_state(txn, "pending"), question.most))


def capture_jobs(txn: Txn, question: CaptureJobs) -> list[Job]:
    jobs, room = [], _ANSWER_BYTES
    for source_id in question.source_ids:
        row = captures.find(txn, source_id)
        if row is None or row.state != "pending":
            continue
        data = None
        if row.held and row.payload.size <= min(room, captures.PIECE_BYTES):
            data = PIECES.require(txn, captures.piece_key(source_id, row.payload.digest, 0))
            room -= len(data)
        key = source_id.encode()
        erased = [each.text for _, each in ERASURES.scan(txn, key, key + row.forgiven.to_bytes(4))]
        jobs.append(Job(source_id, fences.current(txn, source_id), row, _hidden(txn, source_id, row), erased, data))
    return jobs


def _hidden(txn: Txn, source_id: str, row: Row) -> list[int]:
    sr_ids = captures.record_ids(row.lane, source_id, 0, row.records if row.settled else 0)
    return [n for n, sr_id in enumerate(sr_ids) if (found := records.lookup(txn, sr_id)) and found[1].deleted]


def capture_piece(txn: Txn, question: CapturePiece) -> bytes:
    return PIECES.get(txn, captures.piece_key(question.source_id, question.digest, question.index)) or b""


def _in_hand(txn: Txn, fence: Fence) -> Row | None:
    row = captures.find(txn, fence[0])
    return row if row and row.state == "pending" and fence == fences.current(txn, fence[0]) else None


def reserve_records(txn: Txn, command: ReserveRecords) -> bool:
    if row := _in_hand(txn, command.fence):
        row.reserved = max(row.reserved, command.count)
        captures.save(txn, command.fence[0], row, "pending")
    return row is not None


def finish_capture(txn: Txn, command: FinishCapture) -> bool:
    if row := _in_hand(txn, command.fence):
        source_id = command.fence[0]
        captures.announce(txn, "source_failed" if command.failure else "source_processed", source_id, row)
        settle(txn, source_id, row, command.records, command.failure)
    return row is not None


def settle(txn: Txn, source_id: str, row: Row, made: int, failure: str) -> None:
    # Another router may still hold the same job, and must not undo what users do to the records from now on.
    fences.advance(txn, source_id)
    if not failure:
        row.records, row.settled = made, True
    captures.save(txn, source_id, row, "failed" if failure else "deleted" if row.deleted else "done", failure)


def replay_capture(txn: Txn, command: ReplayCapture) -> bool:
    row = captures.find(txn, command.source_id)
    if row is None or row.state in ("deleted", "erased"):
        return False
    reopen(txn, command.source_id, row)
    return True


PART = Part(
    commands={ReserveRecords: reserve_records, FinishCapture: finish_capture, ReplayCapture: replay_capture},
    questions={PendingCaptures: pending_captures, CaptureJobs: capture_jobs, CapturePiece: capture_piece},
)
