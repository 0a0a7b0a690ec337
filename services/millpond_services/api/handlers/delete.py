"""`e_system`'s `delete` and `undelete`."""

from functools import partial

from millpond.wire.ingest import Selection
from millpond.wire.system import Count
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.selection import write_selected
from millpond_services.writes import SetDeleted


async def delete(call: Call, request: Selection) -> Count:
    return Count(await write_selected(call, request, partial(SetDeleted, True)))


async def undelete(call: Call, request: Selection) -> Count:
    return Count(await write_selected(call, request, partial(SetDeleted, False)))


SYSTEM_ACTIONS = [
    Action("delete", "Hide records; their history stays.", Selection, Count, delete, "write", destructive=True),
    Action("undelete", "Show deleted records again.", Selection, Count, undelete, "write"),
]
