"""What a file under `tables/` adds to the store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from msgspec import Raw

from millpond.wire.audit import Event
from millpond_services.discover import declared
from millpond_services.store.database import Table, Txn

if TYPE_CHECKING:
    from millpond_services.store.tables.records import Record

type Handler = Callable[[Txn, Any], Any]


@dataclass(frozen=True)
class Archived:
    """How one kind of change goes into the archive and comes back from it."""

    body: Callable[[Txn, Event], object]
    """What is needed, as JSON, to make the change again; None if the event says it all or its subject was erased."""
    restore: Callable[[Txn, Event, Raw], None]
    """Makes the change again from its event and that JSON, without announcing it."""


@dataclass(frozen=True)
class Part:
    tables: list[Table[Any]] = field(default_factory=list)
    commands: dict[type[Any], Handler] = field(default_factory=dict)
    """A handler is deterministic. It may raise `MillpondError` to refuse, but only before it has written anything."""
    questions: dict[type[Any], Handler] = field(default_factory=dict)
    archived: dict[str, Archived] = field(default_factory=dict)
    """By the first word of an event's type."""
    erase_record: Callable[[Txn, bytes, Record], None] | None = None
    """Removes what the part holds of the record at this place."""
    erase_lane: Callable[[Txn, str], None] | None = None
    """Removes what the part holds of a lane, beyond its records."""


@cache
def all_parts() -> list[Part]:
    """Each file under `tables/` declares one as `PART`. Not to be called while those files are being imported."""
    return declared(import_module("millpond_services.store.tables"), "PART")
