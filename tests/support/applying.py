"""A real store in a temporary folder, given log entries directly."""

import contextlib
import tempfile
from hashlib import sha256
from pathlib import Path

import msgspec

from millpond.bus.commit import Result, log_entry
from millpond.words import term_counts
from millpond_services.store.applier import apply_entries
from millpond_services.store.database import Database
from millpond_services.store.schema import TABLES
from millpond_services.store.tables.position import Position
from millpond_services.store.tables.versions import Outcome, Persist
from millpond_services.writes import content_of

START = 1_700_000_000 * 10**9
PLAN = {"agent_properties": "", "embed": "1"}


class BareStore(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.database = Database(Path(self.enter_context(tempfile.TemporaryDirectory())), TABLES)
        self.callback(self.database.close)
        self.log = []

    def append(self, entry):
        """Applies a log entry's bytes, and returns its commands' results."""
        seq = len(self.log) + 1
        self.log.append((Position(1, seq, START + seq * 10**9), entry))
        ((*_, results),) = apply_entries(self.database, self.log[-1:]).answers
        return msgspec.msgpack.decode(results, type=Result[list[Result[Outcome]]]).unwrap()

    def persist(self, *stamped):
        """Takes pairs of a stamp and a write, as one entry."""
        commands = []
        for stamp, write in stamped:
            content = content_of(write)
            content_hash = sha256(content.encode()).hexdigest() if content else ""
            commands.append(Persist(stamp, write, content_hash, term_counts(content), PLAN))
        return self.append(log_entry(commands, "inbox")[1])

    def rows(self):
        """Every byte of every table."""
        with self.database.read() as txn:
            return {table.name: list(table.cursor(txn)) for table in TABLES}
