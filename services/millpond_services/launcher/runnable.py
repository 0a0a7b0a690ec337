"""Something that `millpond run` can start, and the process that `millpond serve` puts it in."""

from collections.abc import Callable
from dataclasses import dataclass

from millpond.config.load import Config

# What a caller waits for shares one process; what can wait runs in another, at a lower priority.
FRONT, BACK, EXTRACTORS, ENCODER = "front", "back", "extractors", "encoder"

MONITOR = "monitor"
MONITORS_VARIABLE = "MILLPOND_MONITORS"
"""JSON from the name of each process to the URL of its probes."""


def _always(_config: Config) -> bool:
    return True


@dataclass(frozen=True)
class Runnable:
    module: str
    """It has `async def serve(node)`; a plugin's has `def application(plugin)`. It is imported only if it runs."""
    process: str
    wanted: Callable[[Config], bool] = _always
    """Whether `millpond serve` starts it. It may raise `SetupError` to stop start-up."""
