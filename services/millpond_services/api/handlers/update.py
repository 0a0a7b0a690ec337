"""`e_update`."""

from msgspec.structs import replace

from millpond.errors import invalid
from millpond.wire.ingest import Update, Written
from millpond.wire.properties import read_properties
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.api.writing import blank_edit, store_edit
from millpond_services.ingest_body import read_content


async def update(call: Call, request: Update) -> Written:
    if request.content is None and request.properties is None:
        raise invalid("give `content` or `properties`")
    content = None if request.content is None else read_content(request.content)
    properties = read_properties(request.properties or [])
    return await store_edit(call, request, replace(blank_edit(call, request), content=content, replace=properties))


_SUMMARY = "Change a record's content or some of its properties. The earlier version stays in its history."
OPERATION = Operation("e_update", _SUMMARY, [Action("update", _SUMMARY, Update, Written, update, "write")], "update")
