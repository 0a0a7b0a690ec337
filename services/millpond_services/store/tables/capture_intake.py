"""The commands by which the capture API keeps a payload, or withdraws one.

Pieces travel compressed, since the broker keeps the log's last few seconds in memory.
"""

from compression import zstd

from millpond.bus.commit import Command
from millpond.errors import TryAgain
from millpond.wire.capture import Accepted, Status
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import captures, fences
from millpond_services.store.tables.captures import ERASED_PAYLOADS, PIECES, Payload, Row


class StagePiece(Command[Accepted | None], frozen=True):
    """A piece of a payload that `KeepCapture` is about to complete."""

    lane: str
    source_id: str
    digest: bytes
    index: int
    data: bytes


class KeepCapture(Command[Accepted | None], frozen=True):
    lane: str
    source_id: str
    payload: Payload
    force: bool
    last_piece: bytes


class DeleteCapture(Command[Accepted | None], frozen=True):
    lane: str
    source_id: str


def needless(txn: Txn, command: KeepCapture | DeleteCapture) -> Accepted | None:
    """The answer, if the command would change nothing."""
    row = captures.find(txn, command.source_id)
    if isinstance(command, DeleteCapture):
        same = row is None or row.lane != command.lane or row.deleted
    elif row and row.held and row.payload == command.payload:
        same = True
    elif ERASED_PAYLOADS.get(txn, captures.lane_key(command.lane, command.payload.digest)) is None or command.force:
        same = False
    else:
        return Accepted(command.source_id, "unchanged", "erased")
    return Accepted(command.source_id, "unchanged") if same else None


def stage_piece(txn: Txn, command: StagePiece) -> None:
    captures.put_piece(
        txn, command.lane, command.source_id, command.digest, command.index, zstd.decompress(command.data)
    )


def keep_capture(txn: Txn, command: KeepCapture) -> Accepted:
    source_id, payload = command.source_id, command.payload
    old = captures.find(txn, source_id)
    if answer := needless(txn, command):
        captures.drop_pieces(txn, source_id, but=old.payload.digest if old and old.held else None)
        return answer
    staged = PIECES.cursor(txn)
    if not all(staged.set_key(captures.piece_key(source_id, payload.digest, n)) for n in range(payload.pieces - 1)):
        raise TryAgain("another version of this `uri` arrived at the same time; send this one again if it is the later")
    status: Status = "updated" if old and old.state != "erased" else "created"
    last = zstd.decompress(command.last_piece)
    captures.put_piece(txn, command.lane, source_id, payload.digest, payload.pieces - 1, last)
    row = old or Row(command.lane, payload)
    row.version += 1
    if command.force:
        row.forgiven = row.erasures
    # The archive takes one piece with each change, so that no line of it outgrows a message.
    announced = [*["source_piece"] * (payload.pieces - 1), "source_captured"]
    row.first_change = min(captures.announce(txn, event_type, source_id, row) for event_type in announced)
    hold(txn, source_id, row, payload, txn.now)
    return Accepted(source_id, status)


def hold(txn: Txn, source_id: str, row: Row, payload: Payload, at: int) -> None:
    """Makes the payload, whose pieces are all there, the current one."""
    ERASED_PAYLOADS.delete(txn, captures.lane_key(row.lane, payload.digest))
    captures.drop_pieces(txn, source_id, but=payload.digest)
    row.payload, row.deleted, row.settled, row.at = payload, False, False, at
    reopen(txn, source_id, row)


def delete_capture(txn: Txn, command: DeleteCapture) -> Accepted:
    if answer := needless(txn, command):
        return answer
    row = captures.CAPTURES.require(txn, command.source_id.encode())
    captures.announce(txn, "source_deleted", command.source_id, row)
    withdraw(txn, command.source_id, row, txn.now)
    return Accepted(command.source_id, "updated")


def withdraw(txn: Txn, source_id: str, row: Row, at: int) -> None:
    captures.drop_pieces(txn, source_id)
    row.deleted, row.at = True, at
    reopen(txn, source_id, row)


def reopen(txn: Txn, source_id: str, row: Row) -> None:
    """Hands the capture to the router, and stops whatever a router is still writing from it."""
    fences.advance(txn, source_id)
    captures.save(txn, source_id, row, "pending")


PART = Part(commands={StagePiece: stage_piece, KeepCapture: keep_capture, DeleteCapture: delete_capture})
