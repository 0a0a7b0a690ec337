"""`archive`: sees that the archive holds the record's version, and marks it done."""

from millpond_services.archive.writer import ArchiveWriter
from millpond_services.pipeline.deriving import derive
from millpond_services.pipeline.events import Context, RecordEvent
from millpond_services.store.tables.progress import Mark, Ticket
from millpond_services.store.tables.work import Input


async def archive(writer: ArchiveWriter, events: list[RecordEvent], context: Context) -> list[RecordEvent]:
    async def work(inputs: list[Input], tickets: list[Ticket]) -> list[Mark]:
        await writer.reach(max(each.change for each in inputs))
        return [Mark(ticket, "done") for ticket in tickets]

    return await derive(events, context, work, text=False)
