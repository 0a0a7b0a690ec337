"""How far into the log the store is."""

from msgspec import Struct

from millpond.bus.commit import Command
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part


class Position(Struct, frozen=True, array_like=True):
    epoch: int = 0
    """When the log's stream was made."""
    seq: int = 0
    time: int = 0
    """Of that entry, in nanoseconds. A log that was rolled back has another time at the same sequence."""


class Rebase(Command[None], frozen=True):
    """Says that the log has lost entries up to `lost`, which some store had applied."""

    lost: Position


class LogIncomplete(Exception):
    """The store needs entries that the log no longer has. It halts rather than go on without them."""


POSITIONS = Table("positions", Position)
APPLIED = b"applied"
BREAK = b"break"
"""Where the store stood when it last found that the log had lost entries."""
ANNOUNCED_BREAK = b"announced_break"


def position(txn: Txn, which: bytes = APPLIED) -> Position:
    return POSITIONS.get(txn, which) or Position()


def rebase(txn: Txn, command: Rebase) -> None:
    if position(txn, BREAK).time < command.lost.time:
        raise LogIncomplete("the log lost entries that this store never applied")
    POSITIONS.put(txn, ANNOUNCED_BREAK, max(command.lost, position(txn, ANNOUNCED_BREAK), key=lambda each: each.time))


PART = Part([POSITIONS], {Rebase: rebase})
