"""What each record still lacks. `inspect`, `status`, `wait`, repair and the sweep all read this one table."""

from collections.abc import Mapping

from msgspec import Struct

from millpond.bus.commit import Command
from millpond.config.profiles import PLUGIN_PREFIX
from millpond.wire.system import State
from millpond_services.store import steps
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.steps import Standing, Step
from millpond_services.store.tables import records
from millpond_services.store.tables.counters import Counters
from millpond_services.store.tables.records import Record


class Progress(Struct, frozen=True, array_like=True, gc=False):
    sr_id: str
    change: int
    """Of the version that these steps are about."""
    packed: bytes
    moved_at: int
    hidden: bool = False
    """A deleted record is in no count."""

    @property
    def steps(self) -> Mapping[str, Step]:
        return steps.unpack(self.packed).by_name

    @property
    def standing(self) -> Standing:
        return steps.unpack(self.packed).standing

    @property
    def next_step(self) -> str | None:
        return steps.unpack(self.packed).next


class Ticket(Struct, frozen=True, array_like=True, gc=False):
    """Names a piece of work by its whole input: the record's version, and the component's."""

    sr_id: str
    change: int
    component: str
    version: str


class Mark(Command[bool], frozen=True, gc=False):
    """Ends a step that leaves no data. Like every result, it yields whether the record has further steps to run."""

    ticket: Ticket
    state: State
    reason: str = ""


PROGRESS = Table("progress", Progress)
TROUBLED = Table("troubled", bytes)
"""The places of the records that have failed."""
_FAILED = ("standing", "failed")


def save(txn: Txn, place: bytes, old: Progress | None, new: Progress) -> None:
    added = txn.buffer(Counters).added
    before, after = None if old is None or old.hidden else old.packed, None if new.hidden else new.packed
    for name, gain in steps.recount(before, after):
        added[name] += gain
        if name == _FAILED and gain > 0:
            TROUBLED.put(txn, place, b"")
        elif name == _FAILED:
            TROUBLED.delete(txn, place)
    PROGRESS.put(txn, place, new)


def begin(txn: Txn, place: bytes, record: Record, plan: dict[str, str], *, new_text: bool, new_input: bool) -> None:
    """Starts a version on its way. What an earlier version derived from the same input still counts."""
    packed = steps.all_pending(*plan.items())
    if old := PROGRESS.get(txn, place) if record.version else None:
        kept = dict(steps.unpack(packed).by_name)
        for name, step in old.steps.items():
            still_holds = not new_text if name == "embed" else name.startswith(PLUGIN_PREFIX) and not new_input
            if still_holds and step.state == "done" and step.version == plan.get(name):
                kept[name] = step
        packed = steps.pack(kept)
    save(txn, place, old, Progress(record.sr_id, record.change, packed, txn.now))


def set_hidden(txn: Txn, place: bytes, *, hidden: bool) -> None:
    old = PROGRESS.require(txn, place)
    save(txn, place, old, Progress(old.sr_id, old.change, old.packed, txn.now, hidden))


def awaited(txn: Txn, ticket: Ticket) -> tuple[bytes, Progress] | None:
    """The record, if it still waits for this very work. A late result for any other input finds None."""
    if (place := records.locate(txn, ticket.sr_id)) is None:
        return None
    row = PROGRESS.require(txn, place)
    step = row.steps.get(ticket.component)
    return (place, row) if row.change == ticket.change and step and step.state == "pending" else None


def settle(txn: Txn, place: bytes, row: Progress, component: str, step: Step) -> bool:
    """Ends a step, and returns whether the record has further steps to run."""
    packed = steps.ended(row.packed, component, step.state, step.version, step.reason)
    save(txn, place, row, Progress(row.sr_id, row.change, packed, txn.now, row.hidden))
    return steps.unpack(packed).next is not None


def finish(txn: Txn, place: bytes, row: Progress, ticket: Ticket) -> bool:
    return settle(txn, place, row, ticket.component, Step("done", ticket.version))


def mark(txn: Txn, command: Mark) -> bool:
    ticket = command.ticket
    found = awaited(txn, ticket)
    step = Step(command.state, ticket.version, command.reason)
    return settle(txn, *found, ticket.component, step) if found else True


PART = Part([PROGRESS, TROUBLED], {Mark: mark})
