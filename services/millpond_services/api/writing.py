"""What `e_ingest`, `e_update` and `e_property` share: `request_id`, `wait`, and seeing an edit through."""

import secrets
from collections.abc import Mapping

from msgspec.structs import replace

from millpond.errors import Refusal, TryAgain, as_error
from millpond.wire.ingest import Editing, Outcome, Wait, Written
from millpond_services.api.call import Call
from millpond_services.api.searchable import until_searchable
from millpond_services.ingest_body import claim_for
from millpond_services.writes import Edit, Put

_EDIT_TRIES = 100


async def store_records(
    call: Call, writes: Mapping[int, Put | Edit], request_id: str | None, wait: Wait
) -> dict[int, Outcome]:
    """Writes and results are keyed by their place in the request."""
    claims = [claim for index, write in writes.items() if (claim := claim_for(request_id, index, write))]
    answers = await call.engine.intake.submit(list(writes.values()), claims)
    results = {index: answer.result() for index, answer in zip(writes, answers, strict=True)}
    if wait == "searchable":
        written = {index: result for index, result in results.items() if isinstance(result, Written)}
        missing = await until_searchable(call.engine, [result.sr_id for result in written.values()])
        results |= {index: replace(result, degraded=missing[result.sr_id]) for index, result in written.items()}
    return results


def blank_edit(call: Call, request: Editing) -> Edit:
    """An edit of the request's record that changes nothing yet."""
    with call.read() as txn:
        # The store refuses a deleted record, unless this call repeats one that it carried out before the delete.
        lane = call.record(txn, request.sr_id, deleted=True)[1].lane
    return Edit(lane, request.sr_id, expected_version=request.expected_version, note=request.note)


async def store_edit(call: Call, request: Editing, edit: Edit) -> Written:
    """An edit that a later write overtook goes round again, so edits made at the same time all apply."""
    # On a cluster any of the tries may arrive twice, and only one claim for them all keeps the edit single.
    request_id = request.request_id or (secrets.token_hex(16) if call.node.broker.settings.replicas > 1 else None)
    for _ in range(_EDIT_TRIES):
        result = (await store_records(call, {0: edit}, request_id, request.wait))[0]
        if isinstance(result, Refusal):
            raise as_error(result.error)
        if result.status != "overtaken":
            return result
    raise TryAgain("other writes to this record keep overtaking this one; send it again", "overloaded")
