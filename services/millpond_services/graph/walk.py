"""A breadth-first walk that costs as much as the page that is asked for, however large a hub or a type is.

Each step outwards has two rounds: what stored edges and records' links reach, then what the hierarchy does. A round
merges sources that are sorted by id, so it can begin anywhere and stop anywhere.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Literal, NamedTuple

from millpond.config.graph import GraphSettings
from millpond.errors import too_large
from millpond.wire.entities import Neighbors
from millpond_services.graph import ids, links
from millpond_services.store.database import Txn
from millpond_services.store.tables import entities
from millpond_services.store.tables.entity_edges import INCOMING, OUTGOING, edges_of
from millpond_services.store.tables.linking_lanes import LABEL
from millpond_services.store.tables.records import Record

Direction = Literal["out", "in"]
type Step = tuple[str, str, str, Direction]
"""The far end, the near end, the predicate, and the edge's direction from the near end."""

MAX_FRONTIER = 10_000
MAX_PASSED = 200_000
_EDGES_PER_NODE = 100
_DIRECTIONS = {"outgoing": ["out"], "incoming": ["in"], "both": ["out", "in"]}


class Stop(NamedTuple):
    depth: int
    round: int
    node: str


def is_record(node: str) -> bool:
    return "." not in node


class Walk:
    def __init__(
        self,
        txn: Txn,
        request: Neighbors,
        settings: GraphSettings,
        linked: links.LinkedRecords,
        record_of: Callable[[str], Record],
    ) -> None:
        self._txn = txn
        self._request = request
        self._settings = settings
        self._linked = linked
        self._record_of = record_of
        self._directions = _DIRECTIONS.get(request.direction, [request.direction])
        self._predicates = set(request.predicates or ())

    def from_stop(self, stop: Stop) -> Iterator[tuple[Stop, list[Step]]]:
        """Each node from `stop` on, once, with the steps that reach it from one step nearer."""
        request = self._request
        rounds = [self._stored, self._implied][: 1 + (request.hierarchy and self._settings.enable_hierarchy)]
        seen, frontier = {request.id}, [request.id]
        for depth in range(1, request.depth + 1):
            if len(frontier) > MAX_FRONTIER:
                raise _too_wide(MAX_FRONTIER)
            reached = []
            for number, sources in enumerate(rounds):
                # What a later round must leave out has to be passed again, even if it was on an earlier page.
                last = depth == request.depth and number == len(rounds) - 1
                start = stop.node if last and stop[:2] == (depth, number) else ""
                for node, steps in groupby(heapq.merge(*sources(frontier, start)), itemgetter(0)):
                    if node in seen:
                        continue
                    if len(seen) > MAX_PASSED:
                        raise _too_wide(MAX_PASSED)
                    seen.add(node)
                    reached.append(node)
                    if (here := Stop(depth, number, node)) >= stop:
                        yield here, list(dict.fromkeys(islice(steps, _EDGES_PER_NODE)))
            frontier = reached

    def _follows(self, predicate: str, direction: Direction) -> bool:
        return direction in self._directions and (not self._predicates or predicate in self._predicates)

    def _stored(self, frontier: list[str], start: str) -> Iterator[Iterable[Step]]:
        for near in frontier:
            if is_record(near):
                if self._follows(LABEL, "out"):
                    yield _steps(links.linked_entities(self._record_of(near)), near, LABEL, "out")
                continue
            yield self._edges(near, "out", start)
            yield self._edges(near, "in", start)
            if self._follows(LABEL, "in") and (records := sorted(self._linked.of(near))):
                yield _steps(records, near, LABEL, "in")

    def _edges(self, near: str, direction: Direction, start: str) -> Iterator[Step]:
        if direction in self._directions:
            for far, predicate in edges_of(self._txn, OUTGOING if direction == "out" else INCOMING, near, start):
                if self._follows(predicate, direction):
                    yield far, near, predicate, direction

    def _implied(self, frontier: list[str], start: str) -> Iterator[Iterable[Step]]:
        types = set()
        for near in frontier:
            if is_record(near):
                continue
            if ids.names_container(near):
                level = ids.level_of(near)
                members = self._members(near, level, start)
                yield self._either(members, near, f"hierarchy.{level}.contains", f"hierarchy.{level}.member")
            elif entities.MEMBERS.get(self._txn, near.encode()) is not None:
                for level, container in ids.containers_of(near).items():
                    yield self._either([container], near, f"hierarchy.{level}.member", f"hierarchy.{level}.contains")
                # One member of a type reaches all the others.
                if self._settings.enable_type_siblings and (group := ids.group_of(near, "type")) not in types:
                    types.add(group)
                    yield self._either(self._members(near, "type", start), near, ids.SIBLING, ids.SIBLING)

    def _members(self, near: str, level: str, start: str) -> Iterator[str]:
        return entities.ids_under(self._txn, entities.MEMBERS, f"{ids.group_of(near, level)}.", start)

    def _either(self, nodes: Iterable[str], near: str, outwards: str, inwards: str) -> Iterable[Step]:
        """The hierarchy has an edge each way; one of them is enough."""
        if self._follows(outwards, "out"):
            return _steps(nodes, near, outwards, "out")
        return _steps(nodes, near, inwards, "in") if self._follows(inwards, "in") else ()


def _steps(nodes: Iterable[str], near: str, predicate: str, direction: Direction) -> Iterator[Step]:
    return ((far, near, predicate, direction) for far in nodes)


def _too_wide(limit: int) -> Exception:
    return too_large(
        f"the walk passes over {limit} entities; lower `depth`, name `predicates` or set `hierarchy` false"
    )
