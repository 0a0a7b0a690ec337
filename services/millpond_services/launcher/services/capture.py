"""The router, and the sources and sinks that `sources.yaml` declares."""

from millpond.config.load import Config
from millpond.config.sources import SourcesFile
from millpond_services.launcher.runnable import BACK, Runnable

# Other people's code and servers are kept apart from the pipeline.
CONNECTORS = "connectors"


def _check_source_types(config: Config) -> bool:
    SourcesFile(config.folder).check_processors()
    return True


def _has_sources(config: Config) -> bool:
    return bool(SourcesFile(config.folder).connectors("sources"))


def _has_sinks(config: Config) -> bool:
    return bool(SourcesFile(config.folder).connectors("sinks"))


SERVICES = {
    "router": Runnable("millpond_services.capture.router", BACK, _check_source_types),
    "sources": Runnable("millpond_services.connectors.polling", CONNECTORS, _has_sources),
    "sinks": Runnable("millpond_services.connectors.following", CONNECTORS, _has_sinks),
}
