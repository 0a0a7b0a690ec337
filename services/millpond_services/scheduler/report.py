"""The parts of `status` about the sweep and the model."""

from millpond.bus import streams
from millpond.config.plugins import Encoding
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.store.tables import counters
from millpond_services.store.tables.vectors import serving_model
from millpond_services.store.tables.work import all_done


async def sweep_report(engine: Engine) -> Report:
    """A sweep that has yet to reopen what is lacking counts as pending, so that waiting for zero waits for it."""
    due = (await engine.node.broker.state(streams.SCHEDULE)).messages > 0
    with engine.read() as txn:
        lacking = due and not all_done(txn, engine.node.config.plan, or_pending=True)
    return Report(pending=int(lacking), details={"running": due, "hourly": engine.node.config.cron_enabled})


async def model_report(engine: Engine) -> Report:
    """A change of model is pending until the new one serves."""
    if (version := engine.node.config.plan.get("embed")) is None:
        return Report()
    with engine.read() as txn:
        serving = serving_model(txn)
        done, records = counters.count(txn, "step", "embed", "done", version), counters.count(txn, "records")
        busy = counters.count(txn, "standing", "pending")
    details: dict[str, object] = {"serving": Encoding.of(serving.version if serving else version).model}
    if changing := engine.models().changing:
        details |= {"changing_to": Encoding.of(version).model, "done": done, "of": records}
    return Report(pending=int(changing and not busy and done > 0), details=details)
