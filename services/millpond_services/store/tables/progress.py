"""What each record still lacks. `inspect`, `status`, `wait`, repair and the sweep all read this one table."""

from typing import Literal

from msgspec import Struct

from millpond.bus.commit import Command
from millpond.config.profiles import PLUGIN_PREFIX
from millpond.wire.system import State
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import records
from millpond_services.store.tables.counters import Counters
from millpond_services.store.tables.records import Record

Standing = Literal["done", "pending", "waiting", "failed"]


class Step(Struct, frozen=True, array_like=True, gc=False):
    state: State
    version: str
    reason: str = ""


class Progress(Struct, array_like=True, gc=False):
    sr_id: str
    change: int
    """Of the version that these steps are about."""
    steps: dict[str, Step]
    """In the order of the pipeline."""
    moved_at: int
    standing: Standing = "pending"
    hidden: bool = False
    """A deleted record is in no count."""

    @property
    def next_step(self) -> str | None:
        for name, step in self.steps.items():
            if step.state == "pending":
                return name
        return None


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


def _standing(steps: dict[str, Step]) -> Standing:
    states = {step.state for step in steps.values()}
    if "pending" in states:
        return "pending"
    return "failed" if "failed" in states else "waiting" if "skipped" in states else "done"


def _tally(txn: Txn, place: bytes, row: Progress, amount: int, names: list[str] | None = None) -> None:
    if row.hidden:
        return
    added = txn.buffer(Counters).added
    added["standing", row.standing] += amount
    for name in names or row.steps:
        step = row.steps[name]
        added["step", name, step.state, step.version] += amount
    if row.standing == "failed":
        if amount > 0:
            TROUBLED.put(txn, place, b"")
        else:
            TROUBLED.delete(txn, place)


def save(txn: Txn, place: bytes, old: Progress | None, new: Progress) -> None:
    new.standing, new.moved_at = _standing(new.steps), txn.now
    if old:
        _tally(txn, place, old, -1)
    _tally(txn, place, new, 1)
    PROGRESS.put(txn, place, new)


def begin(txn: Txn, place: bytes, record: Record, plan: dict[str, str], *, new_text: bool, new_input: bool) -> None:
    """Starts a version on its way. What an earlier version derived from the same input still counts."""
    steps = {name: Step("pending", version) for name, version in plan.items()}
    old = PROGRESS.get(txn, place) if record.version else None
    for name, step in old.steps.items() if old else ():
        still_holds = not new_text if name == "embed" else name.startswith(PLUGIN_PREFIX) and not new_input
        if still_holds and step.state == "done" and step.version == plan.get(name):
            steps[name] = step
    save(txn, place, old, Progress(record.sr_id, record.change, steps, txn.now))


def set_hidden(txn: Txn, place: bytes, *, hidden: bool) -> None:
    old = PROGRESS.require(txn, place)
    save(txn, place, old, Progress(old.sr_id, old.change, old.steps, txn.now, hidden=hidden))


def awaited(txn: Txn, ticket: Ticket) -> tuple[bytes, Progress] | None:
    """The record, if it still waits for this very work. A late result for any other input finds None."""
    if (place := records.locate(txn, ticket.sr_id)) is None:
        return None
    row = PROGRESS.require(txn, place)
    step = row.steps.get(ticket.component)
    return (place, row) if row.change == ticket.change and step and step.state == "pending" else None


def settle(txn: Txn, place: bytes, row: Progress, component: str, step: Step) -> bool:
    """Ends a step; a failure also stops those after it. Returns whether the record has further steps to run."""
    ended = {component: step}
    if step.state == "failed":
        stopped = f"not run, because {component} failed"
        ended = {n: Step("skipped", s.version, stopped) for n, s in row.steps.items() if s.state == "pending"} | ended
    _tally(txn, place, row, -1, list(ended))
    row.steps.update(ended)
    row.standing, row.moved_at = _standing(row.steps), txn.now
    _tally(txn, place, row, 1, list(ended))
    PROGRESS.put(txn, place, row)
    return row.standing == "pending"


def finish(txn: Txn, place: bytes, row: Progress, ticket: Ticket) -> bool:
    return settle(txn, place, row, ticket.component, Step("done", ticket.version))


def mark(txn: Txn, command: Mark) -> bool:
    ticket = command.ticket
    found = awaited(txn, ticket)
    step = Step(command.state, ticket.version, command.reason)
    return settle(txn, *found, ticket.component, step) if found else True


PART = Part([PROGRESS, TROUBLED], {Mark: mark})
