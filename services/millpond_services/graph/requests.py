"""`e_entity`'s writes."""

import msgspec
from msgspec import UNSET

from millpond.errors import invalid
from millpond.wire import entities as wire
from millpond.wire.entities import AddTriples, EntityWrite, EntityWritten, PutEntity, RemoveTriples
from millpond.wire.ingest import Written
from millpond.wire.system import Count
from millpond_services.api.call import Call
from millpond_services.api.cleared import until_cleared
from millpond_services.graph.facts import Facts, as_json, facts_of, named_id, slot_of
from millpond_services.graph.ids import check_id
from millpond_services.store.tables.entity_writes import ChangeEntity, EraseEntities, Verb
from millpond_services.store.tables.receipts import Claim

CHANGED = "graph.changed"
"""A hint to `graph-ingest` that it need not wait for its next look at the store."""


def _removals(entity: str, request: RemoveTriples) -> Facts:
    if not request.triples and not request.predicates:
        raise invalid("`triples` is empty; name the triples or the `predicates` to remove")
    facts: Facts = {}
    for triple in request.triples:
        if triple.object is not UNSET:
            facts.setdefault(slot_of(entity, triple), []).append(as_json(triple.object))
    whole = [*request.predicates, *(slot_of(entity, triple) for triple in request.triples if triple.object is UNSET)]
    if not all(map(str.isprintable, [*request.predicates, *(triple.predicate for triple in request.triples)])):
        raise invalid("a `predicate` holds a control character, which none does; remove that")
    return facts | {name: [] for name in whole}


def _facts(entity: str, request: EntityWrite, *, hierarchy: bool) -> Facts:
    if isinstance(request, PutEntity):
        return facts_of(entity, request.triples, request.message_type, request.storage_ref, hierarchy=hierarchy)
    if isinstance(request, AddTriples):
        return facts_of(entity, request.triples, None, None, hierarchy=hierarchy)
    return _removals(entity, request) if isinstance(request, RemoveTriples) else {}


async def write(verb: Verb, call: Call, request: EntityWrite) -> EntityWritten:
    node, entity = call.node, named_id(request.id, request.entity_id)
    hierarchy = node.config.settings.graph.enable_hierarchy
    command = ChangeEntity(
        verb, entity, _facts(entity, request, hierarchy=hierarchy), hierarchy, request.expected_version
    )
    if request.request_id:
        # No lane has the empty name, so entities have request ids of their own.
        command = msgspec.structs.replace(command, claim=Claim.of("", request.request_id, 0, command))
    written = await node.stores.commit_one(command, Written)
    await node.broker.publish(node.broker.subject(CHANGED), b"")
    assert written.status != "overtaken"
    return EntityWritten(
        entity, "deleted" if verb == "delete" else written.status, written.version, written.ingested_at
    )


async def erase(call: Call, request: wire.EraseEntities) -> Count:
    node, named = call.node, [*(request.ids or ()), *([] if request.id is None else [request.id])]
    if not named:
        raise invalid("no entities are named; give `ids`")
    named = list(dict.fromkeys(map(check_id, named)))
    claim = Claim.of("", request.request_id, 0, named) if request.request_id else None
    count = await node.stores.commit_one(EraseEntities(named, claim), int)
    await node.broker.publish(node.broker.subject(CHANGED), b"")
    if request.wait:
        await until_cleared(call.engine, f"{count} entities")
    return Count(count)
