"""How far into the log the store is, and whether it takes changes."""

from msgspec import Struct

from millpond.bus.commit import Command
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables.changes import last_change


class Position(Struct, frozen=True, array_like=True):
    epoch: int = 0
    """When the log's stream was made."""
    seq: int = 0
    time: int = 0
    """Of that entry, in nanoseconds. A log that was rolled back has another time at the same sequence."""


class Rebase(Command[None], frozen=True):
    """Says that the log has lost entries up to `lost`, which some store had applied."""

    lost: Position


class Open(Command[bool], frozen=True):
    """Ends the hold on changes, unless a restore has further to go. Yields whether the store is open."""


class Filler(Command[None], frozen=True):
    """Changes nothing. Its size makes the broker start a new file, so that the one before can be trimmed whole."""

    padding: bytes


class LogIncomplete(Exception):
    """The store needs entries that the log no longer has. It takes a snapshot's state or halts, and never skips."""


POSITIONS = Table("positions", Position)
APPLIED = b"applied"
BREAK = b"break"
"""Where the store stood when it last found that the log had lost entries."""
ANNOUNCED_BREAK = b"announced_break"
REBASED = b"rebased"
"""Its time is that of the entry which announced the break."""

GATE = Table("gate", int)
"""Has a row while the store is closed to changes: the number of the change that a restore has to reach.

A store starts closed, and closes where the log has lost entries, because the archive may then be ahead of it and a new
write would take the number of an archived change. Every store closes at the same place in the log.
"""
_CLOSED = b"closed"


def position(txn: Txn, which: bytes = APPLIED) -> Position:
    return POSITIONS.get(txn, which) or Position()


def rebase(txn: Txn, command: Rebase) -> None:
    if position(txn, BREAK).time < command.lost.time:
        raise LogIncomplete("the log lost entries that this store never applied")
    if position(txn, ANNOUNCED_BREAK).time < command.lost.time:
        POSITIONS.put(txn, ANNOUNCED_BREAK, command.lost)
        POSITIONS.put(txn, REBASED, Position(time=txn.now * 1000))


def is_closed(txn: Txn) -> bool:
    return GATE.get(txn, _CLOSED) is not None


def close(txn: Txn, until_change: int = 0) -> None:
    GATE.put(txn, _CLOSED, until_change)


def note_break(txn: Txn, here: Position) -> None:
    if position(txn, BREAK).time < here.time:
        POSITIONS.put(txn, BREAK, here)
    close(txn)


def break_is_unannounced(txn: Txn) -> bool:
    return position(txn, BREAK).time > position(txn, ANNOUNCED_BREAK).time


def open_store(txn: Txn, _command: Open) -> bool:
    if (GATE.get(txn, _CLOSED) or 0) <= last_change(txn):
        GATE.delete(txn, _CLOSED)
    return not is_closed(txn)


PART = Part([POSITIONS, GATE], {Rebase: rebase, Open: open_store, Filler: lambda _txn, _command: None})
