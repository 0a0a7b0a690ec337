"""`e_property`."""

from millpond.wire.common import OneRecord
from millpond.wire.properties import PropertyList
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call


async def list_properties(call: Call, request: OneRecord) -> PropertyList:
    with call.read() as txn:
        return PropertyList(request.sr_id, call.record(txn, request.sr_id)[1].properties)


OPERATION = Operation(
    "e_property",
    "Work with records' properties.",
    [Action("list", "A record's properties.", OneRecord, PropertyList, list_properties)],
    "list",
)
