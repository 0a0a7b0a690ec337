"""`e_ingest`."""

from millpond.errors import MillpondError, Refusal, as_error
from millpond.wire.ingest import Ingest, Outcome, Written, WrittenBatch
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.api.writing import store_records
from millpond_services.ingest_body import IngestBody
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
    results |= await store_records(call, puts, body.request_id, body.wait)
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
