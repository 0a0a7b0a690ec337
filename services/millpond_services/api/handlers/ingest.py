"""`e_ingest`."""

from msgspec.structs import replace

from millpond.errors import MillpondError, Refusal, as_error
from millpond.wire.ingest import Ingest, Outcome, Written, WrittenBatch
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.api.searchable import until_searchable
from millpond_services.ingest_body import IngestBody, claim_for
from millpond_services.writes import Put


async def ingest(call: Call, data: bytes) -> Written | WrittenBatch:
    body = IngestBody(data, call.node.config.settings)
    results: dict[int, Outcome] = {}
    puts: dict[int, Put] = {}
    for index, put in enumerate(body.puts(call.grant.implied_lane)):
        try:
            if isinstance(put, MillpondError):
                raise put
            call.grant.check(put.lane)
            puts[index] = put
        except MillpondError as error:
            results[index] = Refusal(error.problem)
    claims = [claim for index, put in puts.items() if (claim := claim_for(body.request_id, index, put))]
    for index, answer in zip(puts, await call.engine.intake.submit(list(puts.values()), claims), strict=True):
        results[index] = answer.result()
    if body.wait == "searchable":
        written = {index: result for index, result in results.items() if isinstance(result, Written)}
        missing = await until_searchable(call.engine, [result.sr_id for result in written.values()])
        results |= {index: replace(result, degraded=missing[result.sr_id]) for index, result in written.items()}
    if body.records is not None:
        return WrittenBatch([results[index] for index in range(len(results))])
    if isinstance(only := results[0], Refusal):
        raise as_error(only.error)
    return only


_SUMMARY = "Store one record, or many under `records`."
OPERATION = Operation(
    "e_ingest",
    _SUMMARY,
    [Action("ingest", _SUMMARY, Ingest, Written | WrittenBatch, ingest, "write", raw=True)],
    "ingest",
)
