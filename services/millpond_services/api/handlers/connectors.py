"""The parts of `status` about what lies outside the engine: sources, sinks and peers."""

from functools import partial

import msgspec

from millpond.errors import TryAgain
from millpond.wire.peers import Peers
from millpond_services.api.engine import Engine
from millpond_services.api.report import Report
from millpond_services.connectors import troubles


async def _connectors(section: troubles.Section, engine: Engine) -> Report:
    return Report(details=await troubles.ask(engine.node.broker, section))


async def _peers(engine: Engine) -> Report:
    broker = engine.node.broker
    try:
        reply = await broker.request(broker.subject("peers.list"), b"{}", troubles.ASKING_SECONDS)
    except TryAgain:
        return Report()
    peers = msgspec.json.decode(reply, type=Peers).peers
    states = {each.name: troubles.state_of(each.error) if each.error else each.state for each in peers}
    return Report(details=states or None)


REPORTS = {"sources": partial(_connectors, "sources"), "sinks": partial(_connectors, "sinks"), "peers": _peers}
