"""The `sources` service: runs the sources of `sources.yaml`, as clients of the engine."""

from millpond.client import Client
from millpond.config.sources import SourcesFile
from millpond_services.connectors.troubles import state_of, telling
from millpond_services.node import Node
from millpond_services.sources.running import Runner, run_all


def client_of(node: Node) -> Client:
    """Through the broker that the node itself uses."""
    url = ",".join(server.geturl() for server in node.broker.nc.servers)
    return Client(url, token=node.token or None, prefix=node.broker.settings.prefix)


def _state(runner: Runner) -> str:
    return state_of(runner.trouble) if runner.started or runner.trouble else "starting"


async def serve(node: Node) -> None:
    sources = SourcesFile(node.config.folder).connectors("sources")
    async with client_of(node) as client:
        runners = [Runner(name, source, client, node.data) for name, source in sources.items()]
        async with telling(node.broker, "sources", lambda: {each.name: _state(each) for each in runners}):
            await run_all(runners)
