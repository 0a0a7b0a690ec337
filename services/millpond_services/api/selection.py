"""The records that `delete`, `undelete` and `erase` act on: either `sr_ids` (or `keys`), or `lane` with `all: true`."""

from collections.abc import Callable

from millpond.errors import as_error, invalid
from millpond.wire.ingest import Selection
from millpond_services.api.call import Call
from millpond_services.store.tables.receipts import Claim
from millpond_services.writes import Write, keyed_id

type Part = tuple[list[str], str | None]
"""Some ids and None, or no ids and a whole lane."""


def selected(call: Call, request: Selection) -> list[Part]:
    """Refuses an empty or double filter. An id out of the call's reach is left out, like one that does not exist."""
    if request.all:
        if request.sr_ids is not None or request.keys is not None:
            raise invalid("give `sr_ids`, or `lane` with `all: true`, not both")
        if call.named is None:
            raise invalid("`all` needs a `lane`; name the one whose records you mean")
        return [([], lane) for lane in call.named]
    if not request.sr_ids and not request.keys:
        raise invalid("no records are named; give `sr_ids`, or `lane` with `all: true`")
    with call.read() as txn:
        sr_ids = [each for each in request.sr_ids or () if call.reach is None or call.lookup(txn, each, deleted=True)]
    sr_ids += [keyed_id(lane, key) for key in request.keys or () for lane in call.lanes()]
    return [(list(dict.fromkeys(sr_ids)), None)]


async def write_selected(call: Call, request: Selection, write: Callable[[list[str], str | None], Write]) -> int:
    """Submits `write(sr_ids, lane)` for the selection, and returns how many records that changed."""
    writes = [write(*part) for part in selected(call, request)]
    claims = None
    if request.request_id is not None:
        scope, asked = "\0".join(call.reach or ()), (request.action, request.sr_ids, request.keys)
        claims = [Claim.of(scope, request.request_id, index, asked) for index in range(len(writes))]
    answers = await call.engine.intake.submit(writes, claims)
    for answer in answers:
        if answer.problem:
            raise as_error(answer.problem)
    return sum(answer.outcome.count for answer in answers if answer.outcome)
