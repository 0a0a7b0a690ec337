"""What the components after the reply share: read the input from a store, derive, commit, pass on."""

from collections.abc import Awaitable, Callable, Sequence

from millpond.bus.commit import Command
from millpond.errors import TryAgain
from millpond.logs import log
from millpond_services.pipeline.events import Context, RecordEvent
from millpond_services.plugin_calls import PluginClient, PluginFault
from millpond_services.store.tables.progress import Mark, Ticket
from millpond_services.store.tables.work import Input, Inputs, InputsFor

type Derive = Callable[[list[Input], list[Ticket]], Awaitable[Sequence[Command[bool]]]]
"""Returns one result for each input."""


async def derive(events: list[RecordEvent], context: Context, work: Derive, *, text: bool = True) -> list[RecordEvent]:
    stores, component = context.node.stores, context.component
    version = context.node.config.plan[component]
    onward = []
    sr_ids = [event.sr_id for event in events]
    while sr_ids:
        found = await stores.ask(InputsFor(component, sr_ids, text), Inputs)
        onward += found.onward
        sr_ids = found.rest
        if not found.inputs:
            continue
        tickets = [Ticket(each.sr_id, each.change, component, version) for each in found.inputs]
        results = list(zip(tickets, await stores.commit(await work(found.inputs, tickets), bool), strict=True))
        await stores.commit(
            [Mark(t, "failed", result.problem.message) for t, result in results if result.problem], bool
        )
        onward += [ticket.sr_id for ticket, result in results if result.value]
    return [RecordEvent(sr_id) for sr_id in onward]


def fault_mark(ticket: Ticket, plugin: PluginClient, fault: PluginFault) -> Mark:
    """A 4xx fails the record whatever `optional` says. Raises `TryAgain` for a required encoder that is down."""
    if plugin.plugin.optional and fault.kind != "refused":
        log.warning("plugin_skipped", plugin=plugin.name, sr_id=ticket.sr_id, reason=fault.reason)
        return Mark(ticket, "skipped", fault.reason)
    if fault.kind == "down" and plugin.plugin.type == "embed":
        raise TryAgain(fault.reason)
    log.warning("plugin_failed", plugin=plugin.name, sr_id=ticket.sr_id, reason=fault.reason)
    return Mark(ticket, "failed", fault.reason)
