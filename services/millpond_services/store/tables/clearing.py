"""The job that follows an erasure: getting its bytes out of the engine's files. `store/erasing.py` does the work."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from millpond.bus.commit import Command, Question
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables.changes import changes_after


class Job(Struct, frozen=True, array_like=True):
    """Erasures are numbered from 1. One round of clearing covers all that were asked for before it began."""

    asked: int = 0
    cleared: int = 0
    asked_at: int = 0
    cleared_at: int = 0

    @property
    def running(self) -> bool:
        return self.asked > self.cleared


class Cleared(Command[None], frozen=True):
    """Says that no running member's files hold anything of the erasures up to this number."""

    through: int


class HoldsErased(Question[bool], frozen=True):
    """Whether any of these changes is to something that is being cleared."""

    first: int
    last: int


JOB = Table("clearing_job", Job)
SUBJECTS = Table("clearing_subjects", int)
"""By the id of a record or a capture, or by `lane_subject`: the number of the erasure that waits to be cleared."""
_THE_JOB = b"job"


def job(txn: Txn) -> Job:
    return JOB.get(txn, _THE_JOB) or Job()


def lane_subject(lane: str) -> str:
    return f"lane {lane}"


def begin(txn: Txn, subjects: Iterable[str] = ()) -> None:
    old = job(txn)
    JOB.put(txn, _THE_JOB, Job(old.asked + 1, old.cleared, txn.now, old.cleared_at))
    for subject in subjects:
        SUBJECTS.put(txn, subject.encode(), old.asked + 1)


def subjects(txn: Txn) -> set[str]:
    return {key.decode() for key, _ in SUBJECTS.scan(txn)}


def cleared(txn: Txn, command: Cleared) -> None:
    old = job(txn)
    if command.through > old.cleared:
        JOB.put(txn, _THE_JOB, Job(old.asked, min(old.asked, command.through), old.asked_at, txn.now))
        for key in [key for key, number in SUBJECTS.scan(txn) if number <= command.through]:
            SUBJECTS.delete(txn, key)


def holds_erased(txn: Txn, question: HoldsErased) -> bool:
    among = islice(changes_after(txn, question.first - 1), question.last - question.first + 1)
    return any(SUBJECTS.get(txn, change.subject.encode()) for _, change in among)


PART = Part([JOB, SUBJECTS], {Cleared: cleared}, {HoldsErased: holds_erased})
