"""One call of an operation. Handlers reach lanes and records only through it, so none can skip the lane check."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from millpond.errors import MillpondError, invalid
from millpond.wire.common import DEFAULT_LANE, InLanes, check_lane
from millpond.wire.keys import Access as Access
from millpond.wire.keys import Limit
from millpond_services.api.engine import Engine
from millpond_services.node import Node
from millpond_services.query.views import LaneView
from millpond_services.store.database import Txn
from millpond_services.store.tables import records

_LEVELS = get_args(Access)


@dataclass(frozen=True)
class Grant:
    """What a caller may do. `lanes` is None for all of them."""

    access: Access = "admin"
    lanes: frozenset[str] | None = None

    @property
    def implied_lane(self) -> str | None:
        return next(iter(self.lanes)) if self.lanes and len(self.lanes) == 1 else None

    def check(self, lane: str) -> str:
        if self.lanes is not None and lane not in self.lanes:
            raise MillpondError("forbidden", "this key may not use that `lane`; name one that it was made for")
        return lane

    def allows(self, access: Access) -> bool:
        return _LEVELS.index(self.access) >= _LEVELS.index(access)

    def within(self, limit: Limit) -> Grant:
        lanes = self.lanes if limit.lanes is None else frozenset(self.check(check_lane(each)) for each in limit.lanes)
        return Grant(limit.access if self.allows(limit.access) else self.access, lanes)


OWNER = Grant()


@dataclass(frozen=True)
class Call:
    engine: Engine
    grant: Grant
    named: list[str] | None = None
    """The lanes that the request names or its key implies."""

    @classmethod
    def of(cls, engine: Engine, grant: Grant, request: object, *, needs_lane: bool) -> Call:
        named = None
        if isinstance(request, InLanes):
            if request.lane is not None and request.lanes is not None:
                raise invalid("give `lane` or `lanes`, not both")
            lane = request.lane or grant.implied_lane
            given = request.lanes or ([lane] if lane else [])
            named = [grant.check(check_lane(each)) for each in dict.fromkeys(given)] or None
            if named is None and needs_lane and engine.node.config.settings.require_lane:
                raise invalid("`lane` is required by this engine; name one")
        return cls(engine, grant, named)

    @property
    def node(self) -> Node:
        return self.engine.node

    def lanes(self, default: str | None = None) -> list[str]:
        """The lanes that a query searches."""
        if not self.named and not self.reaches(default or DEFAULT_LANE):
            raise MillpondError("forbidden", "this key has several lanes; name one as `lane`, or some as `lanes`")
        return self.named or [default or DEFAULT_LANE]

    @property
    def reach(self) -> list[str] | None:
        """The lanes in which an id may lie, or None for all: an id needs no lane beside it."""
        return self.named or (None if self.grant.lanes is None else sorted(self.grant.lanes))

    def reaches(self, lane: str | None) -> bool:
        reach = self.reach
        return reach is None or lane in reach

    def read(self) -> contextlib.AbstractContextManager[Txn]:
        return self.engine.read()

    @contextlib.contextmanager
    def views(self, default: str | None = None) -> Iterator[tuple[Txn, list[LaneView]]]:
        cache = self.engine.store.views
        with self.read() as txn:
            views = [view for name in self.lanes(default) if (view := cache.of(txn, name))]
            yield txn, views
        cache.trim(views)

    def lookup(self, txn: Txn, sr_id: str, *, deleted: bool = False) -> tuple[bytes, records.Record] | None:
        """A record out of reach is one that does not exist. With `deleted`, a deleted one is found too."""
        found = records.lookup(txn, sr_id)
        return found if found and self.reaches(found[1].lane) and (deleted or not found[1].deleted) else None

    def record(self, txn: Txn, sr_id: str, *, deleted: bool = False) -> tuple[bytes, records.Record]:
        if (found := self.lookup(txn, sr_id, deleted=deleted)) is None:
            raise MillpondError("not_found", f"`sr_id` {sr_id} names no record")
        return found
