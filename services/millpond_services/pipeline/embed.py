"""`embed`: computes and writes the vectors of all of a record's content."""

from millpond_services.encoders import embed_passages
from millpond_services.pipeline.deriving import derive, fault_mark
from millpond_services.pipeline.events import Context, RecordEvent
from millpond_services.plugin_calls import PluginFault
from millpond_services.store.tables.progress import Mark, Ticket
from millpond_services.store.tables.vectors import SetVectors
from millpond_services.store.tables.work import Input


async def embed(events: list[RecordEvent], context: Context) -> list[RecordEvent]:
    client = context.node.plugins[context.node.config.profile.encoder]

    async def work(inputs: list[Input], tickets: list[Ticket]) -> list[SetVectors | Mark]:
        answers = await embed_passages(client, [each.content for each in inputs], context.track)
        return [
            fault_mark(ticket, client, answer)
            if isinstance(answer, PluginFault)
            else SetVectors(ticket, answer.ends, answer.vectors)
            for ticket, answer in zip(tickets, answers, strict=True)
        ]

    return await derive(events, context, work)
