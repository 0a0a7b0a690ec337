"""Everything that `millpond run` can start, and the process that `millpond serve` puts each in."""

from dataclasses import dataclass

from millpond.config.load import Config
from millpond.config.profiles import STORING

# The processes of `millpond serve`. What a caller waits for shares one; what can wait runs at a lower priority.
FRONT, BACK, EXTRACTORS, ENCODER = "front", "back", "extractors", "encoder"
OWN_BROKER_VARIABLE = "MILLPOND_OWN_BROKER"


@dataclass(frozen=True)
class Runnable:
    module: str
    """It has `async def serve(node)`; a plugin's has `def application(plugin)`. It is imported only if it runs."""
    process: str


SERVICES = {
    "store": Runnable("millpond_services.store.service", FRONT),
    "api": Runnable("millpond_services.api.http_door", FRONT),
    "scheduler": Runnable("millpond_services.scheduler.clock", BACK),
    "sweep": Runnable("millpond_services.scheduler.sweep", BACK),
}

PLUGINS = {
    "wordnet": Runnable("millpond_plugins.wordnet.plugin", EXTRACTORS),
    "chrono": Runnable("millpond_plugins.chrono.plugin", EXTRACTORS),
    "json_leaf": Runnable("millpond_plugins.json_leaf.plugin", EXTRACTORS),
    "encoder": Runnable("millpond_plugins.embed.plugin", ENCODER),
}

PLUGIN_ENTRIES = {"encoder": "embed"}
"""A plugin's entry in `plugins.yaml`, where that differs: `embed` is also the name of a component."""


def entry_of(plugin: str) -> str:
    return PLUGIN_ENTRIES.get(plugin, plugin)


def local_plugins(config: Config) -> list[str]:
    """The built-in plugins that the profile uses and that the user has not pointed elsewhere."""
    wanted = config.as_shipped.intersection(config.used_plugins)
    return [name for name in PLUGINS if entry_of(name) in wanted]


def processes(config: Config) -> dict[str, list[str]]:
    """In the order in which they stop."""
    groups: dict[str, list[str]] = {BACK: [], FRONT: [], EXTRACTORS: [], ENCODER: []}
    for name, runnable in [*SERVICES.items(), *((name, PLUGINS[name]) for name in local_plugins(config))]:
        groups[runnable.process].append(name)
    for component in config.profile.ingest:
        groups[FRONT if component in STORING else BACK].append(component)
    return {process: names for process, names in groups.items() if names}
