"""`e_system`'s `delete` and `undelete`."""

from functools import partial

from millpond.wire.ingest import Selection
from millpond.wire.system import Count
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.selection import write_selected
from millpond_services.scheduler.events import request_sweep
from millpond_services.writes import SetDeleted


async def delete(call: Call, request: Selection) -> Count:
    return Count(await write_selected(call, request, partial(SetDeleted, True)))


async def undelete(call: Call, request: Selection) -> Count:
    count = await write_selected(call, request, partial(SetDeleted, False))
    if count and call.node.config.cron_enabled:
        # Sweeps pass over deleted records, so these may lack what a newer profile, plugin or model derives.
        await request_sweep(call.node.broker, "undelete")
    return Count(count)


SYSTEM_ACTIONS = [
    Action("delete", "Hide records; their history stays.", Selection, Count, delete, "write", destructive=True),
    Action("undelete", "Show deleted records again.", Selection, Count, undelete, "write"),
]
