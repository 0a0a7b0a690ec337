"""A row of the operation table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from millpond import limits
from millpond.errors import invalid
from millpond_services.api.call import Access, Call, Grant


@dataclass(frozen=True, eq=False)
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

    def barred(self, grant: Grant) -> str | None:
        """What the caller lacks, if it may not run this action at all."""
        if not grant.allows(self.access):
            return f"a key with `access` {self.access}"
        return "a key that is not limited to lanes" if self.all_lanes and grant.lanes is not None else None


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    actions: list[Action]
    default: str | None = None
    """The action of a request that names none."""
    max_bytes: int = limits.REQUEST_BYTES

    @property
    def short_name(self) -> str:
        """Its name in a URL and on the command line."""
        return self.name.removeprefix("e_")

    def action(self, name: object) -> Action:
        """The action that a request with this `action` runs."""
        for action in self.actions:
            if action.raw or action.name == (name or self.default):
                return action
        raise invalid(f"`action` must be one of {', '.join(action.name for action in self.actions)}")
