"""`agent_properties`: indexes the caller's properties, and replies to the caller."""

from millpond_services.pipeline.events import Context, RecordEvent
from millpond_services.store.tables.edges import IndexEdges


async def agent_properties(events: list[RecordEvent], context: Context) -> list[RecordEvent]:
    results = await context.node.stores.commit([IndexEdges(event.sr_id) for event in events], bool)
    await context.answer([event.answer for event in events if event.answer])
    return [RecordEvent(event.sr_id) for event, result in zip(events, results, strict=True) if result.unwrap()]
