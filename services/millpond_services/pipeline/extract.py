"""`plugin_<name>`: keeps what an extractor returns as the record's tags."""

from millpond import times
from millpond.config.plugins import Plugin
from millpond.config.profiles import PLUGIN_PREFIX
from millpond.errors import MillpondError
from millpond.json_leaves import split_leaves
from millpond.wire.plugins import Extract, Extracted
from millpond.wire.properties import split_property
from millpond.words import terms
from millpond_services.pipeline.deriving import derive, fault_mark
from millpond_services.pipeline.events import Context, RecordEvent
from millpond_services.plugin_calls import PluginFault
from millpond_services.spans import read_spans
from millpond_services.store.tables.progress import Mark, Ticket
from millpond_services.store.tables.tags import Tag, Tagging
from millpond_services.store.tables.work import Input


async def extract(events: list[RecordEvent], context: Context) -> list[RecordEvent]:
    client = context.node.plugins[context.component.removeprefix(PLUGIN_PREFIX)]
    zone = context.node.config.settings.timezone

    async def work(inputs: list[Input], tickets: list[Ticket]) -> list[Tag | Mark]:
        requests = [_request(each, client.plugin, zone) for each in inputs]
        answers = await client.call(requests, Extracted, context.track)
        commands: list[Tag | Mark] = []
        for record, ticket, request, answer in zip(inputs, tickets, requests, answers, strict=True):
            result = answer if isinstance(answer, PluginFault) else _tagging(record, request, answer)
            commands.append(
                fault_mark(ticket, client, result) if isinstance(result, PluginFault) else Tag(ticket, result)
            )
        return commands

    return await derive(events, context, work)


def _request(record: Input, plugin: Plugin, zone: str) -> Extract:
    content = record.content
    if plugin.json_input == "leaves":
        leaves, rest = split_leaves(content)
        content = content if rest.strip() else "\n".join(value for _, value in leaves)
    text = "\n".join([content, *(split_property(each)[1] for each in record.properties)])
    if record.occurred_at:
        zone = times.offset_of(record.occurred_at)
    return Extract(text, record.occurred_at, zone)


def _tagging(record: Input, request: Extract, answer: Extracted) -> Tagging | PluginFault:
    if not answer.eps:
        return Tagging([], [], [], [])
    try:
        spans = read_spans(answer.eps, times.read_zone(request.timezone))
    except MillpondError as error:
        return PluginFault("failed", f"the plugin answered a bad date: {error.message}")
    tags = list(dict.fromkeys([str(each.value).lower() for each in answer.eps]))
    own = terms(" ".join([record.content, *record.properties]))
    extra = sorted(set(terms(" ".join(tags))).difference(own))
    return Tagging(tags, extra, list(spans), list(dict.fromkeys(spans.values())))
