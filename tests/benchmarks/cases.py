"""The calls of the interface matrix. Each is made from a `Draw`, so no two ask the same thing."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

ENTITIES = 1000


@dataclass(frozen=True)
class Draw:
    number: int
    lane: str
    text: str
    query: str
    record: dict
    """`sr_id` and `lane` of a loaded record."""

    @property
    def shelf(self):
        return f"shelf:s{self.number % 100}"

    @property
    def year(self):
        return {"start_date": f"{2015 + self.number % 10}-01-01", "end_date": f"{2015 + self.number % 10}-12-31"}

    @property
    def records(self):
        return {"sr_ids": [self.record["sr_id"]], "lane": self.record["lane"]}


@dataclass(frozen=True)
class Case:
    operation: str
    action: str | None
    fields: Callable[[Draw], dict]
    detail: str = ""
    before: Case | None = None
    """Made just before with the same draw, and not timed; likewise `after`."""
    after: Case | None = None

    @property
    def name(self):
        return " ".join(filter(None, [self.operation, self.action, self.detail]))

    def call(self, door, draw):
        return door(self.operation, self.fields(draw) | ({"action": self.action} if self.action else {}))


def entity_id(number):
    return f"acme.ops.plant.north.sensor.{number % ENTITIES}"


def entity(number):
    values = {"reading": secrets.randbits(31), "feeds": entity_id(number * 7 + 1), "near": entity_id(number + 1)}
    return {"id": entity_id(number), "triples": [{"predicate": name, "object": each} for name, each in values.items()]}


def _lane(draw):
    return {"lane": draw.lane}


def _asking(draw):
    return {"lane": draw.lane, "query": draw.query}


def _matching(draw):
    return {"lane": draw.lane, "match": [draw.shelf]}


def _terms(draw):
    return {"lane": draw.lane, "match": [draw.shelf, max(draw.query.split(), key=len).strip(':;"')]}


def _record(draw):
    return draw.record


def _saying(draw):
    return {"lane": draw.lane, "content": draw.text}


def _batch(draw):
    return {"records": [{"lane": "batches", "content": f"{draw.text} {part}"} for part in range(100)]}


def _note(draw):
    return {"lane": draw.lane, "source_type": "note", "uri": secrets.token_hex(8), "payload": draw.text}


def _labelled(draw):
    return draw.record | {"properties": [f"seen:{draw.number}"]}


def _nothing(_draw):
    return {}


_SEARCHABLE = Case("e_ingest", None, lambda draw: _saying(draw) | {"wait": "searchable"}, "until searchable")
_UNDELETE = Case("e_system", "undelete", lambda draw: draw.records)
_REMOVE = Case("e_property", "remove", _labelled)

READS = [
    Case("e_read", None, lambda draw: draw.records),
    Case("e_gather", "find", _asking),
    Case("e_gather", "find", lambda draw: _asking(draw) | _matching(draw), "with a property"),
    Case("e_gather", "find", lambda draw: _asking(draw) | draw.year, "in a year"),
    Case("e_gather", "context", _asking),
    Case("e_gather", "intersect", _terms),
    Case("e_gather", "union", _terms),
    Case("e_gather", "count", _matching),
    Case("e_gather", "traverse", _record),
    Case("e_gather", "group", lambda draw: _lane(draw) | {"by": "shelf"}),
    Case("e_timeline", "list", _lane),
    Case("e_timeline", "list", lambda draw: _lane(draw) | draw.year | {"order_by": "content_time_asc"}, "in a year"),
    Case("e_timeline", "intersect", _matching),
    Case("e_timeline", "find", _asking),
    Case("e_timeline", "traverse", _record),
    Case("e_timeline", "changes", lambda draw: _lane(draw) | {"since": "2020-01-01"}),
    Case("e_timeline", "histogram", lambda draw: _lane(draw) | {"order_by": "content_time_asc"}),
    Case("e_property", "list", _record, "of a record"),
    Case("e_property", "list", _lane, "of a lane"),
    Case("e_property", "find", lambda draw: _lane(draw) | {"properties": [draw.shelf]}),
    Case("e_audit", "trace", _record),
    Case("e_audit", "history", _record),
    Case("e_audit", "list", _lane),
    Case("e_entity", "read", lambda draw: {"id": entity_id(draw.number)}),
    Case("e_entity", "list", lambda _draw: {"prefix": "acme.ops"}),
    Case("e_entity", "neighbors", lambda draw: {"id": entity_id(draw.number), "depth": 2, "hierarchy": False}),
    Case("e_system", "status", _nothing),
    Case("e_system", "inspect", _record),
    Case("e_system", "lanes", _nothing),
    Case("e_system", "failures", _lane),
    Case("e_key", "list", _nothing),
    Case("e_peer", "list", _nothing),
]
REWRITES = [
    Case("e_ingest", None, lambda draw: _saying(draw) | {"key": f"k{draw.number % 5}"}, "by key"),
    Case("e_update", None, lambda draw: draw.record | {"content": draw.text}),
    Case("e_property", "add", _labelled, after=_REMOVE),
    Case("e_system", "delete", _UNDELETE.fields, after=_UNDELETE),
    Case("e_entity", "merge", lambda draw: entity(draw.number)),
]
"""The writes that do not keep adding records."""
WRITES = [
    Case("e_ingest", None, _saying),
    _SEARCHABLE,
    Case("e_ingest", None, _batch, "of 100"),
    Case("e_gather", "find", _asking, "after a write", before=_SEARCHABLE),
    Case("e_capture", None, lambda draw: _note(draw) | {"wait": "stored"}, "until stored"),
    Case("e_capture", None, _note),
    *REWRITES,
]
