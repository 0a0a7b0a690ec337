"""`e_property`."""

from msgspec.structs import replace

from millpond.errors import MillpondError, invalid
from millpond.wire.common import Page
from millpond.wire.ingest import Written
from millpond.wire.properties import (
    LINK,
    RELATED,
    AddProperties,
    Connect,
    FindByProperty,
    ListProperties,
    PropertyList,
    RemoveProperties,
    link_property,
    read_properties,
)
from millpond.words import fold
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.api.writing import blank_edit, store_edit
from millpond_services.query import properties
from millpond_services.query.connections import connections_from


async def add(call: Call, request: AddProperties) -> Written:
    if not request.properties:
        raise invalid("`properties` is empty; give at least one label:value")
    return await store_edit(call, request, replace(blank_edit(call, request), add=read_properties(request.properties)))


async def remove(call: Call, request: RemoveProperties) -> Written:
    if not request.properties and not request.labels:
        raise invalid("give `properties` or `labels`")
    if any(fold(label).startswith(LINK) for label in request.labels):
        raise invalid("`labels` names a connection, whose label is reserved; use `disconnect`")
    edit = replace(blank_edit(call, request), remove=read_properties(request.properties), remove_labels=request.labels)
    return await store_edit(call, request, edit)


def _ends(request: Connect) -> tuple[Connect, str, str]:
    ends = [each for each in (request.sr_id, request.target, *(request.sr_ids or ())) if each]
    if len(ends) != 2:
        raise invalid("give `sr_id` and `target`, or two `sr_ids`")
    if ends[0] == ends[1]:
        raise invalid("`target` is the record itself; name another")
    return replace(request, sr_id=ends[0]), ends[0], ends[1]


async def connect(call: Call, request: Connect) -> Written:
    """A connection is one property of `sr_id`, so it is made whole or not at all. It is followed from both ends."""
    request, _, target = _ends(request)
    edit = blank_edit(call, request)
    with call.read() as txn:
        found = call.lookup(txn, target)
    if found is None or found[1].lane != edit.lane:
        raise MillpondError("not_found", f"`target` {target} names no record of this lane")
    link = link_property(fold((request.relation or RELATED).strip()), target)
    return await store_edit(call, request, replace(edit, add=[link]))


async def disconnect(call: Call, request: Connect) -> Written:
    """Removes the connections between the two, whichever way they point. Answers for the record that changed."""
    request, source, target = _ends(request)
    edit = blank_edit(call, request)
    relation = request.relation and fold(request.relation.strip())

    def links(holder: str, other: str) -> list[str]:
        with call.read() as txn:
            found = call.lookup(txn, holder)
        every = connections_from(found[1]) if found and found[1].lane == edit.lane else []
        return [link_property(c.relation, other) for c in every if c.target == other and relation in (None, c.relation)]

    # What is removed depends on the store, so a repeat is not the same write; it finds nothing left, and is harmless.
    request = replace(request, request_id=None)
    result = await store_edit(call, request, replace(edit, remove=links(source, target)))
    if backward := links(target, source):
        edit = replace(edit, sr_id=target, remove=backward, expected_version=None)
        other = await store_edit(call, request, edit)
        return other if result.status == "unchanged" else result
    return result


OPERATION = Operation(
    "e_property",
    "Work with records' properties and the connections between records.",
    [
        Action("list", "A record's properties, or a lane's.", ListProperties, PropertyList, properties.list_properties),
        Action("find", "The records that have these properties, or a label.", FindByProperty, Page, properties.find),
        Action("add", "Add properties, keeping the others.", AddProperties, Written, add, "write"),
        Action("remove", "Remove properties, or whole labels.", RemoveProperties, Written, remove, "write"),
        Action("connect", "Connect `sr_id` to `target`.", Connect, Written, connect, "write"),
        Action("disconnect", "Remove the connections between two records.", Connect, Written, disconnect, "write"),
    ],
    "list",
)
