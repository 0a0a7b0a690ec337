"""`e_entity`'s reads: `read`, `list`, `count` and `neighbors`."""

import heapq
from collections.abc import Iterable
from itertools import islice
from typing import Any, Literal

from millpond import limits
from millpond.errors import MillpondError, invalid, too_large
from millpond.wire.entities import (
    CountEntities,
    Edge,
    Entities,
    EntityCount,
    EntityCounts,
    EntityPage,
    ListEntities,
    Neighbor,
    Neighborhood,
    Neighbors,
    ReadEntities,
)
from millpond_services.api.call import Call
from millpond_services.graph import ids
from millpond_services.graph.links import LinkedRecords
from millpond_services.graph.merging import state_of
from millpond_services.graph.walk import Stop, Walk, is_record
from millpond_services.query.cursors import read_cursor, write_cursor
from millpond_services.query.entries import with_excerpt
from millpond_services.query.excerpts import opening
from millpond_services.store.database import Txn
from millpond_services.store.tables import entities, records


async def read(call: Call, request: ReadEntities) -> Entities:
    if (request.ids is None) == (request.id is None):
        raise invalid("give either `ids` or `id`")
    states: list[Any] = []
    missing, size = [], 0
    with call.read() as txn:
        for entity in dict.fromkeys((request.ids or []) if request.id is None else [request.id]):
            if not (row := entities.row_of(txn, ids.check_id(entity, "ids"))).live:
                missing.append(entity)
                continue
            states.append(state_of(entity, row))
            if (size := size + len(states[-1])) > limits.REQUEST_BYTES:
                raise too_large("these entities are too large for one answer; ask for fewer `ids`")
    return Entities(states, missing)


def _beginning(prefix: str) -> tuple[str, bool]:
    """What the ids under a prefix start with, and whether the prefix is a whole id, which matches only itself."""
    if not prefix.isascii():
        raise invalid("`prefix` holds a character that no id does; use letters, digits, _, - and dots")
    text = prefix.removesuffix(">").rstrip("*.")
    if "*" in text:
        raise invalid("`prefix` may have a * only at its end")
    if not text or prefix.startswith(f"{text}*"):
        return text, False
    return (text, True) if text.count(".") >= len(ids.LEVELS) else (f"{text}.", False)


def _ids(txn: Txn, prefix: str, start: str = "", *, containers: bool = False) -> Iterable[str]:
    beginning, whole = _beginning(prefix)
    tables = [entities.MEMBERS, entities.CONTAINERS][: 1 + containers]
    found = heapq.merge(*(entities.ids_under(txn, table, beginning, start) for table in tables))
    return filter(beginning.__eq__, islice(found, 1)) if whole else found


async def list_entities(call: Call, request: ListEntities) -> EntityPage:
    states: list[Any] = []
    size = 0
    with call.read() as txn:
        for entity in _ids(txn, request.prefix, read_cursor(request, str) or "", containers=request.include_containers):
            if len(states) == request.page_size or size > limits.REQUEST_BYTES:
                return EntityPage(states, write_cursor(request, entity))
            states.append(state_of(entity, entities.row_of(txn, entity)))
            size += len(states[-1])
    return EntityPage(states)


def _total(txn: Txn, prefix: str) -> int:
    beginning, _ = _beginning(prefix)
    if (parts := beginning.count(".")) >= len(ids.LEVELS) and not beginning.endswith("."):
        return sum(1 for _ in _ids(txn, prefix))
    if beginning.endswith("."):
        return entities.group_size(txn, ids.LEVELS[parts - 1], beginning[:-1])
    return sum(size for _, size in entities.group_counts(txn, ids.LEVELS[parts], beginning))


async def count(call: Call, request: CountEntities) -> EntityCounts:
    beginning, _ = _beginning(request.prefix)
    depth = ids.LEVELS.index(request.by) + 1
    with call.read() as txn:
        total = _total(txn, request.prefix)
        if beginning.count(".") >= depth:
            found = [(".".join(beginning.split(".")[:depth]), total)] if total else []
        else:
            groups = entities.group_counts(txn, request.by, beginning, read_cursor(request, str) or "")
            found = list(islice(groups, request.page_size + 1))
    cursor = write_cursor(request, found[-1][0]) if len(found) > request.page_size else None
    return EntityCounts(request.by, total, [EntityCount(*row) for row in found[: request.page_size]], cursor)


def _kind(txn: Txn, node: str) -> Literal["entity", "container", "record", "missing"]:
    if is_record(node):
        return "record"
    if entities.MEMBERS.get(txn, node.encode()) is not None:
        return "entity"
    return "missing" if entities.CONTAINERS.get(txn, node.encode()) is None else "container"


async def neighbors(call: Call, request: Neighbors) -> Neighborhood:
    settings = call.node.config.settings
    with call.read() as txn:
        if request.id.startswith("sr_") and is_record(request.id):
            call.record(txn, request.id)
        else:
            ids.check_id(request.id)
        linked = LinkedRecords(txn, call.reach or ([] if settings.require_lane else None))
        walk = Walk(txn, request, settings.graph, linked, lambda sr_id: call.record(txn, sr_id)[1])
        found = list(islice(walk.from_stop(read_cursor(request, Stop) or Stop(1, 0, "")), request.page_size + 1))
        if not found and not request.cursor and _kind(txn, request.id) == "missing":
            raise MillpondError("not_found", f"`id` {request.id} names no entity")
        cursor = write_cursor(request, found[-1][0]) if len(found) > request.page_size else None
        answer = Neighborhood(request.id, [], [], [], cursor)
        for (depth, _, node), steps in found[: request.page_size]:
            answer.neighbors.append(Neighbor(node, _kind(txn, node), depth, *steps[0][1:]))
            for far, near, predicate, direction in steps:
                answer.edges.append(Edge(near, predicate, far) if direction == "out" else Edge(far, predicate, near))
            if is_record(node):
                place, record = call.record(txn, node)
                content = records.content_of(txn, place, record)
                answer.srs.append(with_excerpt(record, content, opening(content)))
    return answer
