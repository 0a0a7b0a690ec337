"""What a file under `tables/` adds to the store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from millpond_services.store.database import Table, Txn

Handler = Callable[[Txn, Any], Any]


@dataclass(frozen=True)
class Part:
    tables: list[Table[Any]] = field(default_factory=list)
    commands: dict[type[Any], Handler] = field(default_factory=dict)
    """A handler is deterministic. It may raise `MillpondError` to refuse, but only before it has written anything."""
    questions: dict[type[Any], Handler] = field(default_factory=dict)
