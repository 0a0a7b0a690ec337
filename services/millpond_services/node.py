"""What a running service is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from millpond.bus.broker import Broker
from millpond.bus.commit import Stores
from millpond.config.load import Config
from millpond_services.plugin_calls import PluginClient


@dataclass(frozen=True)
class Node:
    config: Config
    broker: Broker
    stores: Stores
    http: aiohttp.ClientSession
    plugins: dict[str, PluginClient]
    data: Path
    token: str
    """The owner's secret."""
    own_broker: bool
    """Whether the broker is the single one that `millpond serve` started."""
    checks: dict[str, Callable[[], str | None]] = field(default_factory=dict)
    """A service adds one by name to say why it is not healthy; None means that it is."""
    doors: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """A service adds one to stop taking calls and finish those in hand, before anything else in its process stops."""


type Service = Callable[[Node], Awaitable[None]]
"""Runs until cancelled. An exception ends its process, which the supervisor starts again."""
