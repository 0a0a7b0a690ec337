"""What a part of the engine adds to `status`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from millpond_services.api.engine import Engine


@dataclass(frozen=True)
class Report:
    pending: int = 0
    failed: int = 0
    details: object = None


type Reporter = Callable[[Engine], Awaitable[Report]]
