"""`e_entity`."""

from functools import partial

from millpond.wire import entities as wire
from millpond.wire.system import Count
from millpond_services.api.action import Action, Operation
from millpond_services.graph import failures, reads
from millpond_services.graph.report import graph_report
from millpond_services.graph.requests import erase, write
from millpond_services.store.tables.entity_writes import Verb

_action = partial(Action, needs_lane=False, all_lanes=True)


def _write(verb: Verb, summary: str, request: type[wire.EntityWrite], *, destructive: bool = False) -> Action:
    return _action(verb, summary, request, wire.EntityWritten, partial(write, verb), "write", destructive=destructive)


OPERATION = Operation(
    "e_entity",
    "Read, change and walk the graph of entities.",
    [
        _action("read", "The states of the entities with these `ids`.", wire.ReadEntities, wire.Entities, reads.read),
        _action("list", "The entities under `prefix`, by id.", wire.ListEntities, wire.EntityPage, reads.list_entities),
        _action(
            "neighbors",
            "Entities and records near `id`, nearest first.",
            wire.Neighbors,
            wire.Neighborhood,
            reads.neighbors,
        ),
        _action(
            "count",
            "How many entities each type, system or domain has.",
            wire.CountEntities,
            wire.EntityCounts,
            reads.count,
        ),
        _write("create", "Make an entity; never overwrites one.", wire.PutEntity),
        _write(
            "merge",
            "Set the predicates that `triples` names and keep the others; makes the entity if need be.",
            wire.PutEntity,
        ),
        _write("add_triples", "Add values beside those that an entity has.", wire.AddTriples),
        _write("remove_triples", "Remove values, or whole predicates.", wire.RemoveTriples, destructive=True),
        _write("delete", "Delete an entity with its triples.", wire.EntityWrite, destructive=True),
        _action(
            "erase",
            "Remove entities and all that they said for good.",
            wire.EraseEntities,
            Count,
            erase,
            "admin",
            destructive=True,
        ),
        _action("failures", "The parked entity events, by id.", wire.EntityPaged, wire.ParkedEvents, failures.failures),
        _action("retry", "Run parked entity events again.", wire.RetryEvents, Count, failures.retry, "admin"),
    ],
    "read",
)

REPORTS = {"graph": graph_report}
