"""`embed`: computes and writes the vectors of all of a record's content."""

from millpond.config.plugins import Encoding
from millpond_services import vector_rows
from millpond_services.encoders import embed_passages
from millpond_services.pipeline.deriving import derive, fault_mark
from millpond_services.pipeline.events import Context, RecordEvent
from millpond_services.plugin_calls import PluginFault
from millpond_services.store.tables.models import Serving
from millpond_services.store.tables.progress import Mark, Ticket
from millpond_services.store.tables.vectors import SetVectors, Vectors
from millpond_services.store.tables.work import Input


async def embed(events: list[RecordEvent], context: Context) -> list[RecordEvent]:
    client = context.node.plugins[context.node.config.profile.encoder]
    version = context.node.config.plan["embed"]

    async def vectors(of: str, inputs: list[Input]) -> list[Vectors | PluginFault]:
        answers = await embed_passages(client, Encoding.of(of), [each.content for each in inputs], context.track)
        rows = iter(vector_rows.pack([each for each in answers if not isinstance(each, PluginFault)]))
        return [each if isinstance(each, PluginFault) else Vectors(of, each.ends, next(rows)) for each in answers]

    async def work(inputs: list[Input], tickets: list[Ticket]) -> list[SetVectors | Mark]:
        made = [await vectors(version, inputs)]
        # While the model changes, what is newly written must also be found in the index that still answers.
        serving = "" if context.track == "sweep" else await context.node.stores.ask(Serving(), str)
        if serving and Encoding.of(serving).model != Encoding.of(version).model:
            made.append(await vectors(serving, inputs))
        return [
            fault_mark(ticket, client, new)
            if isinstance(new, PluginFault)
            else SetVectors(ticket, [new, *(each for each in old if isinstance(each, Vectors))])
            for ticket, new, *old in zip(tickets, *made, strict=True)
        ]

    return await derive(events, context, work)
