"""`persist`: writes a whole version with its keyword postings, and its audit event."""

from millpond.words import term_counts
from millpond_services.pipeline.events import Answer, Context, RecordEvent, WriteEvent
from millpond_services.store.tables.versions import Outcome, Persist
from millpond_services.writes import content_of


async def persist(events: list[WriteEvent], context: Context) -> list[RecordEvent]:
    plan = context.node.config.plan
    commands = [
        Persist(event.stamp, event.write, event.content_hash, term_counts(content_of(event.write)), plan, event.claim)
        for event in events
    ]
    onward, finished = [], []
    for event, result in zip(events, await context.node.stores.commit(commands, Outcome), strict=True):
        answer = Answer(event.reply, event.stamp.index, result.value, result.problem) if event.reply else None
        if result.value and result.value.written:
            onward.append(RecordEvent(result.value.written.sr_id, answer))
        elif answer:
            finished.append(answer)
        elif result.problem:
            await context.park(event, result.problem.message)
    await context.answer(finished)
    return onward
