"""A row of the operation table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from millpond import limits
from millpond_services.api.call import Access, Call


@dataclass(frozen=True)
class Action:
    name: str
    summary: str
    request: type[Any]
    reply: Any
    handler: Callable[[Call, Any], Awaitable[object]]
    access: Access = "read"
    needs_lane: bool = True
    """Whether `require_lane` applies."""
    all_lanes: bool = False
    """Whether it touches what belongs to no one lane, which a lane-limited key may not."""
    destructive: bool = False
    raw: bool = False
    """The handler gets the body's bytes, and reads nothing from the store before it writes."""


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    actions: list[Action]
    default: str | None = None
    """The action of a request that names none."""
    max_bytes: int = limits.REQUEST_BYTES
