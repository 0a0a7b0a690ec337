"""All services and built-in plugins, and their grouping into processes."""

from millpond.config.load import Config
from millpond.config.profiles import STORING
from millpond_services.discover import declared
from millpond_services.launcher import services
from millpond_services.launcher.runnable import BACK, ENCODER, EXTRACTORS, FRONT, Runnable

OWN_BROKER_VARIABLE = "MILLPOND_OWN_BROKER"

SERVICES: dict[str, Runnable] = {name: each for group in declared(services, "SERVICES") for name, each in group.items()}

PLUGINS = {
    "wordnet": Runnable("millpond_plugins.wordnet.plugin", EXTRACTORS),
    "chrono": Runnable("millpond_plugins.chrono.plugin", EXTRACTORS),
    "json_leaf": Runnable("millpond_plugins.json_leaf.plugin", EXTRACTORS),
    "encoder": Runnable("millpond_plugins.embed.plugin", ENCODER),
}

EXPRESS, BULK = ([f"{component}:{part}" for component in STORING] for part in ("express", "bulk"))
"""The storing components in two parts, so that an import is checked and split into words away from the store."""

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
        if runnable.wanted(config):
            groups.setdefault(runnable.process, []).append(name)
    groups[FRONT] += EXPRESS
    groups[BACK] += [*BULK, *config.profile.ingest[len(STORING) :]]
    return {process: names for process, names in groups.items() if names}
