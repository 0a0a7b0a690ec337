"""`e_system`'s `erase` and `was_erased`, and erasure's progress in `status`."""

from functools import partial

from millpond import times
from millpond.wire.system import Count
from millpond.wire.upkeep import Erase, Erased, ErasureStatus, FindErased
from millpond_services import writes
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.cleared import until_cleared
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.api.selection import write_selected
from millpond_services.store.tables import clearing, erased_rows


async def erase(call: Call, request: Erase) -> Count:
    # A key that is limited to lanes cannot reach entities, not even through their records.
    count = await write_selected(call, request, partial(writes.Erase, entities=call.grant.lanes is None))
    if request.wait:
        await until_cleared(call.engine, f"{count} records")
    return Count(count)


async def was_erased(call: Call, request: FindErased) -> Erased:
    lanes = call.lanes()
    with call.read() as txn:
        return Erased([any(erased_rows.was_erased(txn, lane, *row) for lane in lanes) for row in request.rows])


async def erasure_report(engine: Engine) -> Report:
    """A running erasure counts as pending, so that waiting for zero waits for it."""
    with engine.read() as txn:
        job = clearing.job(txn)
    if job.running:
        return Report(1, details=ErasureStatus("running", times.iso(job.asked_at), engine.store.erasure_step))
    done = ErasureStatus("done", times.iso(job.asked_at), cleared_at=times.iso(job.cleared_at))
    return Report(details=done if job.asked else None)


REPORTS = {"erasure": erasure_report}

SYSTEM_ACTIONS = [
    Action("erase", "Remove records and their history for good.", Erase, Count, erase, "admin", destructive=True),
    Action("was_erased", "Which rows a source must not send again.", FindErased, Erased, was_erased, "write"),
]
