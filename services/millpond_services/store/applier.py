"""Applies log entries to the database: many to one transaction, and with the same result on every store."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Union

import lmdb
import msgspec

from millpond.bus.commit import LOG_FORMAT, LogEntry, Result
from millpond.errors import MillpondError, Problem, SetupError
from millpond.logs import log
from millpond_services.store.database import Database, Txn
from millpond_services.store.schema import COMMANDS
from millpond_services.store.tables import erasures, receipts
from millpond_services.store.tables.position import APPLIED, POSITIONS, LogIncomplete, Open, Position, Rebase, is_closed
from millpond_services.store.tables.restored import Restore

_read_entry = msgspec.msgpack.Decoder(LogEntry).decode
_read_commands = msgspec.msgpack.Decoder(list[Union[*COMMANDS]]).decode  # type: ignore[valid-type]


class Answer(NamedTuple):
    subject: str
    time: int
    """The entry's, in microseconds."""
    entry_bytes: int
    results: bytes


@dataclass
class Applied:
    answers: list[Answer] = field(default_factory=list)
    touched: dict[tuple[str, int], set[int]] = field(default_factory=dict)


class _Crash(Exception):
    """A command raised something other than a refusal, and may have written half of its change."""


def apply_entries(database: Database, entries: Sequence[tuple[Position, bytes]]) -> Applied:
    """Returns once the entries are on disk. A disk error or an unknown format raises, with nothing applied."""
    applied = Applied()
    for _ in applying(database, entries, applied):
        pass
    return applied


def applying(database: Database, entries: Sequence[tuple[Position, bytes]], applied: Applied) -> Generator[None]:
    """The same, a command at a time, and into `applied`. Closing it before its end drops the transaction."""
    crashed: set[tuple[int, int]] = set()
    while True:
        try:
            with database.write() as txn:
                applied.answers, applied.touched = [], txn.touched
                for position, data in entries:
                    txn.now = position.time // 1000
                    yield from _apply_entry(txn, position.seq, data, crashed, applied)
                POSITIONS.put(txn, APPLIED, entries[-1][0])
        except _Crash as crash:
            crashed.add(crash.args)
        else:
            return


def _apply_entry(txn: Txn, seq: int, data: bytes, crashed: set[tuple[int, int]], applied: Applied) -> Iterator[None]:
    try:
        entry = _read_entry(data)
    except msgspec.DecodeError, UnicodeError:
        log.warning("log_entry_refused", seq=seq)
        return
    if entry.format != LOG_FORMAT:
        raise SetupError(f"log entry {seq} has format {entry.format} and this release reads {LOG_FORMAT}; upgrade it")
    identity = entry.identity[:16].ljust(16, b"\0")
    results = receipts.ENTRY_RESULTS.get(txn, identity)
    if results is None:
        commands = _commands_of(entry, seq)
        if is_closed(txn) and not _passes_gate(commands):
            # Unanswered, so its sender appends it again.
            return
        receipts.forget_old(txn)
        results = msgspec.msgpack.encode((yield from _run_commands(txn, seq, commands, crashed)))
        receipts.ENTRY_RESULTS.put(txn, identity, results)
    if entry.reply:
        applied.answers.append(Answer(entry.reply, txn.now, len(data), results))


def _commands_of(entry: LogEntry, seq: int) -> list[Any] | Problem:
    try:
        commands: list[Any] = _read_commands(entry.commands)
    except (msgspec.DecodeError, UnicodeError) as error:
        log.warning("log_entry_refused", seq=seq)
        return Problem("invalid", f"the store cannot read these commands: {error}")
    return commands


def _passes_gate(commands: list[Any] | Problem) -> bool:
    return isinstance(commands, Problem) or all(isinstance(each, Rebase | Restore | Open) for each in commands)


def _run_commands(
    txn: Txn, seq: int, commands: list[Any] | Problem, crashed: set[tuple[int, int]]
) -> Generator[None, None, Result[Any]]:
    if isinstance(commands, Problem):
        return Result(None, commands)
    results: list[Result[Any]] = []
    for index, command in enumerate(commands):
        yield
        if crashed and (seq, index) in crashed:
            results.append(Result(None, Problem("invalid", "the store could not apply this; its log has the place")))
            continue
        try:
            results.append(Result(COMMANDS[type(command)](txn, command)))
        except MillpondError as error:
            results.append(Result(None, error.problem))
        except lmdb.Error, OSError, MemoryError, LogIncomplete, SetupError:
            raise
        except Exception:
            log.exception("command_crashed", seq=seq, command=type(command).__name__)
            raise _Crash(seq, index) from None
    erasures.notice_late_results(txn, commands)
    return Result(results)
