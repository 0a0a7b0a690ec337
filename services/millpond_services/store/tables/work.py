"""Hands out the work that `progress` says is lacking, and reopens it for a sweep or a retry."""

from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from millpond import limits
from millpond.bus.commit import Command, Question
from millpond.config.profiles import STORING
from millpond_services.store.database import Txn
from millpond_services.store.part import Part
from millpond_services.store.steps import Step, pack
from millpond_services.store.tables import counters, progress, records
from millpond_services.store.tables.progress import PROGRESS, Progress

_INPUT_CHARS = limits.MIB // 2
_ROWS_PER_PAGE = 1000


class Input(Struct, frozen=True, array_like=True, gc=False):
    sr_id: str
    change: int
    content: str
    properties: list[str]
    occurred_at: str | None


class Inputs(Struct, frozen=True, array_like=True):
    inputs: list[Input]
    onward: list[str]
    """Records that need a later component and not this one."""
    rest: list[str]
    """Left for another question, to keep the answer small."""


class InputsFor(Question[Inputs], frozen=True):
    """The text of those records whose next step is this component. Queues carry ids alone."""

    component: str
    sr_ids: list[str]
    with_text: bool = True


class Lacking(Struct, frozen=True, array_like=True):
    sr_ids: list[str]
    resume: bytes | None


class FindLacking(Question[Lacking], frozen=True):
    """A page of the records that fall short of `plan`. A pending one counts if it has not moved since `stalled`."""

    plan: dict[str, str]
    stalled: int
    start: bytes = b""


class Reopen(Command[str], frozen=True, gc=False):
    """Makes pending whatever the record lacks under `plan`, or all that is derived. Yields the first such step."""

    sr_id: str
    plan: dict[str, str]
    afresh: bool = False


def inputs_for(txn: Txn, question: InputsFor) -> Inputs:
    answer, size = Inputs([], [], []), 0
    sr_ids = list(dict.fromkeys(question.sr_ids))
    for index, sr_id in enumerate(sr_ids):
        if size > _INPUT_CHARS:
            answer.rest.extend(sr_ids[index:])
            break
        if (place := records.locate(txn, sr_id)) is None:
            continue
        row = PROGRESS.require(txn, place)
        next_step, step = row.next_step, row.steps.get(question.component)
        if next_step != question.component:
            # Where an earlier step is pending too, the event of a newer version is on its way.
            if next_step and (step is None or step.state != "pending"):
                answer.onward.append(sr_id)
        elif question.with_text:
            record = records.RECORDS.require(txn, place)
            content = records.content_of(txn, place, record)
            size += len(content) + sum(map(len, record.properties))
            answer.inputs.append(Input(sr_id, row.change, content, record.properties, record.occurred_at))
        else:
            answer.inputs.append(Input(sr_id, row.change, "", [], None))
    return answer


def _has(row: Progress, name: str, version: str) -> bool:
    step = row.steps.get(name)
    return step is not None and step.state == "done" and step.version == version


def all_done(txn: Txn, plan: dict[str, str], *, or_pending: bool = False) -> bool:
    live = counters.count(txn, "records")
    states = ("done", "pending") if or_pending else ("done",)
    return sum(counters.count(txn, "standing", state) for state in states) == live and all(
        sum(counters.count(txn, "step", name, state, version) for state in states) == live
        for name, version in plan.items()
    )


def find_lacking(txn: Txn, question: FindLacking) -> Lacking:
    if all_done(txn, question.plan):
        return Lacking([], None)
    rows = list(islice(PROGRESS.scan(txn, start=question.start), _ROWS_PER_PAGE + 1))
    lacking = [row.sr_id for _, row in rows[:_ROWS_PER_PAGE] if not row.hidden and _falls_short(row, question)]
    return Lacking(lacking, rows[-1][0] if len(rows) > _ROWS_PER_PAGE else None)


def _falls_short(row: Progress, question: FindLacking) -> bool:
    plan = question.plan
    if row.standing == "pending":
        # Under another profile, it may be waiting in a queue that nothing reads any more.
        stranded = any(step.state == "pending" and name not in plan for name, step in row.steps.items())
        other_plan = any(name not in row.steps or row.steps[name].version != plan[name] for name in plan)
        skipped = any(step.state == "skipped" for step in row.steps.values())
        return stranded or other_plan or skipped or row.moved_at < question.stalled
    return row.standing != "done" or not all(_has(row, name, version) for name, version in plan.items())


def reopen(txn: Txn, command: Reopen) -> str:
    if (place := records.locate(txn, command.sr_id)) is None:
        return ""
    old = PROGRESS.require(txn, place)
    steps = {}
    for name, version in command.plan.items():
        again = command.afresh and name not in (*STORING, "archive")
        steps[name] = old.steps[name] if _has(old, name, version) and not again else Step("pending", version)
    steps |= {name: step for name, step in old.steps.items() if name not in steps and step.state == "done"}
    new = replace(old, packed=pack(steps), moved_at=txn.now)
    progress.save(txn, place, old, new)
    return new.next_step or ""


PART = Part(commands={Reopen: reopen}, questions={InputsFor: inputs_for, FindLacking: find_lacking})
