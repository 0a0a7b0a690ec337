"""The sweep's part of `status`."""

from millpond.bus import streams
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.store.tables.work import all_done


async def sweep_report(engine: Engine) -> Report:
    """A sweep that has yet to reopen what is lacking counts as pending, so that waiting for zero waits for it."""
    due = (await engine.node.broker.state(streams.SCHEDULE)).messages > 0
    with engine.read() as txn:
        lacking = due and not all_done(txn, engine.node.config.plan, or_pending=True)
    return Report(pending=int(lacking), details={"running": due, "hourly": engine.node.config.cron_enabled})
