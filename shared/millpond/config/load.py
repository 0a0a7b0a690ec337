"""Puts the files and the environment together, and checks them against each other."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from millpond.config.files import ConfigFile
from millpond.config.plugins import Encoding, Plugin
from millpond.config.profiles import PLUGIN_PREFIX, STORING, Profile
from millpond.config.settings import Settings
from millpond.errors import SetupError

DEFAULT_PROFILE = "retrieval_v1"
LOCAL_PLUGINS_VARIABLE = "MILLPOND_LOCAL_PLUGINS"
"""JSON from plugin name to URL, by which `millpond serve` tells its processes where it runs the built-in plugins."""


@dataclass(frozen=True)
class Config:
    folder: Path | None
    settings: Settings
    plugins: dict[str, Plugin]
    profile_name: str
    profile: Profile
    cron_enabled: bool
    as_shipped: frozenset[str]
    """The plugins whose URL the user left alone."""
    local_plugins: frozenset[str]

    @property
    def encoder(self) -> str | None:
        return self.profile.encoder if "embed" in self.profile.ingest else None

    @cached_property
    def used_plugins(self) -> list[str]:
        profile = self.profile
        # The built-in tokenizer is a route of the built-in encoder, and runs only with it.
        with_encoder = self.encoder == "embed" and "embed" in self.as_shipped
        tokenizer = profile.tokenizer if with_encoder or profile.tokenizer not in self.as_shipped else None
        names = [*map(profile.plugin_of, profile.ingest), profile.lemmatizer, profile.date_reader, tokenizer]
        return [name for name in dict.fromkeys(names) if name]

    @cached_property
    def plan(self) -> dict[str, str]:
        """The components after `persist`, in order, each with a version that changes when its results would."""
        return {component: self._version(component) for component in self.profile.ingest[2:]}

    def _version(self, component: str) -> str:
        if (name := self.profile.plugin_of(component)) is None:
            return ""
        plugin = self.plugins[name]
        if component == "embed":
            return str(Encoding(str(plugin.version), plugin.model, plugin.question_prefix, plugin.passage_prefix))
        return f"{plugin.version} {plugin.json_input} {self.settings.timezone}"


def load_config(folder: Path | None = None) -> Config:
    """Raises `SetupError`, naming the file and the entry, if anything is wrong."""
    if folder and not folder.is_dir():
        raise SetupError(f"the configuration folder {folder} does not exist")
    settings = ConfigFile("settings", folder)
    plugins, as_shipped, local = _load_plugins(ConfigFile("plugins", folder))
    name = os.environ.get("PIPELINE_PROFILE") or DEFAULT_PROFILE
    return Config(
        folder=folder,
        settings=settings.convert(settings.content, Settings, "settings"),
        plugins=plugins,
        profile_name=name,
        profile=_load_profile(ConfigFile("profiles", folder), name, plugins),
        cron_enabled=_switch("CRON_ENABLED"),
        as_shipped=as_shipped,
        local_plugins=local,
    )


def _switch(variable: str) -> bool:
    value = (os.environ.get(variable) or "true").strip().lower()
    if value not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
        raise SetupError(f"{variable} must be true or false, not {value!r}")
    return value in ("true", "1", "yes", "on")


def _load_plugins(file: ConfigFile) -> tuple[dict[str, Plugin], frozenset[str], frozenset[str]]:
    plugins = file.entries("plugins", Plugin)
    local = msgspec.json.decode(os.environ.get(LOCAL_PLUGINS_VARIABLE, "{}"), type=dict[str, str])
    as_shipped = set()
    for name, plugin in plugins.items():
        if not (name.isascii() and name.replace("_", "").replace("-", "").isalnum()):
            raise file.error(f"plugins.{name}", "a name may hold only letters, digits, _ and -")
        shipped = file.shipped["plugins"].get(name, {})
        if plugin.url == shipped.get("url"):
            as_shipped.add(name)
        # A plugin that moved takes its health route along.
        url = local.get(name, plugin.url)
        if url != shipped.get("url") and plugin.health_url == shipped.get("health_url"):
            plugins[name] = replace(plugin, url=url, health_url=None)
    return plugins, frozenset(as_shipped), frozenset(local)


def _load_profile(file: ConfigFile, chosen: str, plugins: dict[str, Plugin]) -> Profile:
    profiles = file.entries("profiles", Profile)
    if chosen not in profiles:
        raise file.error(chosen, f"PIPELINE_PROFILE names no profile; choose one of {', '.join(profiles)}")
    default_weights = file.shipped["profiles"][DEFAULT_PROFILE]["weights"]
    for name, profile in profiles.items():
        if fault := _fault(profile, profiles, plugins, set(default_weights)):
            raise file.error(f"profiles.{name}", fault)
    profile = profiles[chosen]
    date_reader = profile.date_reader or (profiles[profile.timeline].date_reader if profile.timeline else None)
    return replace(profile, date_reader=date_reader, weights=profiles[DEFAULT_PROFILE].weights | profile.weights)


def _fault(profile: Profile, profiles: dict[str, Profile], plugins: dict[str, Plugin], signals: set[str]) -> str | None:
    extractors = [PLUGIN_PREFIX + name for name, plugin in plugins.items() if plugin.type == "extract"]
    components = [*STORING, *extractors, "embed", "archive"]
    for component in profile.ingest:
        if component not in components:
            return f"`{component}` is not a component; choose among {', '.join(components)}"
        if profile.ingest.count(component) > 1:
            return f"`{component}` is listed twice"
    if tuple(profile.ingest[: len(STORING)]) != STORING:
        return f"`ingest` must start with {', '.join(STORING)}"
    roles = {"encoder": "embed", "lemmatizer": "extract", "date_reader": "extract", "tokenizer": "tokenize"}
    for role, kind in roles.items():
        name = getattr(profile, role)
        if name and (name not in plugins or plugins[name].type != kind):
            return f"`{role}` must name a plugin of type {kind}, which `{name}` is not"
    if profile.timeline and profile.timeline not in profiles:
        return f"`timeline` names no profile: `{profile.timeline}`"
    if unknown := profile.weights.keys() - signals:
        return f"`weights` has no signal `{unknown.pop()}`; choose among {', '.join(sorted(signals))}"
    return None
