"""`e_system`'s reports: `status`, `inspect` and `lanes`."""

import asyncio
from functools import cache
from itertools import islice

from millpond.bus import streams
from millpond.wire.common import OneRecord, Paged, Request
from millpond.wire.system import ComponentStatus, EngineStatus, Inspection, LaneCount, Lanes, PluginStatus
from millpond_services.api import handlers
from millpond_services.api.action import Action
from millpond_services.api.call import Call
from millpond_services.api.report import Reporter
from millpond_services.discover import declared
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.store.tables import counters, lanes
from millpond_services.store.tables.progress import PROGRESS
from millpond_services.store.tables.tags import TAGS


@cache
def _reporters() -> dict[str, Reporter]:
    return {name: reporter for group in declared(handlers, "REPORTS") for name, reporter in group.items()}


async def status(call: Call, _request: Request) -> EngineStatus:
    config, broker = call.node.config, call.node.broker
    plugins = await asyncio.gather(*(_plugin_status(call, name) for name in config.plugins))
    # Upstream first: work that moves on between two readings is then counted twice rather than missed.
    reports = {name: await report(call.engine) for name, report in _reporters().items()}
    queued = [(await broker.state(each)).messages for each in (streams.intake(broker.settings), streams.VALIDATED)]
    parked = (await broker.state(streams.parked(broker.settings))).messages
    await call.engine.freshness.catch_up()
    with call.read() as txn:
        records = lanes.live_records(txn)
        standing = {name: count for (name,), count in counters.counts_under(txn, "standing").items()}
        steps = counters.counts_under(txn, "step")
    components = {name: ComponentStatus() for name in config.profile.ingest}
    components["validate"], components["persist"] = (ComponentStatus(records, pending) for pending in queued)
    for (name, state, _), count in steps.items():
        if component := components.get(name):
            setattr(component, state, getattr(component, state) + count)
    return EngineStatus(
        records=records,
        pending=sum(queued) + standing.get("pending", 0) + sum(report.pending for report in reports.values()),
        failed=standing.get("failed", 0) + parked + sum(report.failed for report in reports.values()),
        waiting=standing.get("waiting", 0),
        parked=parked,
        profile=config.profile_name,
        components=components,
        plugins=dict(zip(config.plugins, plugins, strict=True)),
        details={name: report.details for name, report in reports.items() if report.details is not None},
    )


async def _plugin_status(call: Call, name: str) -> PluginStatus:
    client = call.node.plugins[name]
    plugin = client.plugin
    if name not in call.node.config.used_plugins:
        return PluginStatus(plugin.type, str(plugin.version), plugin.optional, "unused")
    return PluginStatus(plugin.type, str(plugin.version), plugin.optional, "up" if await client.seems_up() else "down")


async def inspect(call: Call, request: OneRecord) -> Inspection:
    with call.read() as txn:
        place, record = call.record(txn, request.sr_id)
        steps = PROGRESS.require(txn, place).steps
        taggings = list((TAGS.get(txn, place) or {}).values())
    return Inspection(
        sr_id=record.sr_id,
        lane=record.lane,
        version=record.version,
        tags=list(dict.fromkeys(tag for tagging in taggings for tag in tagging.tags)),
        spans=list(dict.fromkeys(span for tagging in taggings for span in tagging.spans)),
        components={"validate": "done", "persist": "done", **{name: step.state for name, step in steps.items()}},
        reasons={name: step.reason for name, step in steps.items() if step.reason},
    )


async def list_lanes(call: Call, request: Paged) -> Lanes:
    with call.read() as txn:
        every = (
            LaneCount(name, count)
            for key, lane in lanes.LANES.scan(txn, start=(read_cursor(request, str) or "").encode())
            if call.reaches(name := key.decode()) and (count := lanes.live_records(txn, lane.number))
        )
        found = list(islice(every, request.page_size + 1))
    cursor = write_cursor(request, found[-1].lane) if len(found) > request.page_size else None
    return Lanes(found[: request.page_size], cursor)


SYSTEM_ACTIONS = [
    Action("status", "Counts of records and work.", Request, EngineStatus, status, needs_lane=False, all_lanes=True),
    Action("inspect", "A record's tags, spans and state in each component.", OneRecord, Inspection, inspect),
    Action("lanes", "The lanes that hold records.", Paged, Lanes, list_lanes, needs_lane=False),
]
