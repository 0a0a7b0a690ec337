"""What a write says about an entity, checked and put in the form that the store compares and keeps.

Facts are a map from a slot's name to its values. A slot holds the triples of one subject and predicate, or one of the
entity's other fields. Its values are JSON texts, sorted and without repeats, so equal facts are equal maps.
"""

from collections.abc import Iterable
from datetime import UTC
from typing import Any

import msgspec

from millpond import times
from millpond.errors import MillpondError, invalid, too_large
from millpond.wire.common import decode
from millpond.wire.entities import NESTING, STATE_BYTES, EntityEvent, Triple
from millpond_services.graph import ids

type Facts = dict[str, list[str]]

FIELD = "\0"
"""Starts the name of a slot that holds no triples."""
MESSAGE_TYPE, STORAGE_REF = f"{FIELD}message_type", f"{FIELD}storage_ref"

_NESTED = (dict, list)
_encode = msgspec.json.Encoder(order="deterministic").encode
_read_event = msgspec.json.Decoder(EntityEvent).decode
read_triple = msgspec.json.Decoder(Triple).decode


class _Envelope(msgspec.Struct):
    """Its other fields are about the message, not about the entity."""

    payload: msgspec.Raw = msgspec.Raw()
    type: Any = None
    message_type: Any = None
    storage_ref: Any = None


def as_json(value: object) -> str:
    return _encode(value).decode()


def slot_of(entity: str, triple: Triple) -> str:
    if triple.subject is None or triple.subject == entity:
        return triple.predicate
    return f"{triple.predicate}\0{ids.check_id(triple.subject, 'subject')}"


def named_id(given: str | None, other_name: str | None) -> str:
    if given is not None and other_name not in (None, given):
        raise invalid("`id` and `entity_id` differ; give one")
    if (entity := other_name if given is None else given) is None:
        raise invalid("`id` is required; name the entity")
    return ids.check_id(entity)


def facts_of(
    entity: str, triples: Iterable[Triple], message_type: object, storage_ref: object, *, hierarchy: bool
) -> Facts:
    facts: Facts = {}
    for index, triple in enumerate(triples):
        if not triple.predicate.isprintable() or triple.predicate.isspace():
            raise invalid(f"`triples[{index}].predicate` is blank or holds a control character; rename it")
        if isinstance(triple.object, _NESTED):
            _check_nesting(triple.object, f"triples[{index}].object")
        if isinstance(triple.timestamp, str):
            times.read_moment(triple.timestamp, UTC, f"triples[{index}].timestamp")
        if hierarchy and triple.predicate in ids.DERIVED:
            # A state that was read may be written back.
            if triple.predicate.endswith(".member") and triple.object in ids.containers_of(entity).values():
                continue
            raise invalid(f"`triples[{index}].predicate` {triple.predicate} follows from the id; leave it out")
        facts.setdefault(slot_of(entity, triple), []).append(as_json(triple))
    for values in facts.values():
        if len(values) > 1:
            values[:] = sorted(set(values))
    for name, value in ((MESSAGE_TYPE, message_type), (STORAGE_REF, storage_ref)):
        if isinstance(value, _NESTED):
            _check_nesting(value, name[1:])
        if value is not None:
            facts[name] = [as_json(value)]
    return facts


def _check_nesting(value: Any, field: str, room: int = NESTING) -> None:
    """Whatever is stored must be readable again, by the store and by every watcher's JSON parser."""
    if not room:
        raise too_large(f"`{field}` is nested more than {NESTING} deep; flatten it")
    for each in value.values() if isinstance(value, dict) else value:
        if isinstance(each, _NESTED):
            _check_nesting(each, field, room - 1)


def read_event(data: bytes, port_type: str | None, *, hierarchy: bool) -> tuple[str, Facts]:
    """The id and facts of an event from a port. Raises `MillpondError` if it is bad."""
    if len(data) > 2 * STATE_BYTES:
        raise too_large(f"the event is over {2 * STATE_BYTES} bytes; keep large values elsewhere, under `storage_ref`")
    try:
        event = _read_event(data)
        message_type, storage_ref = event.message_type, event.storage_ref
    except msgspec.DecodeError, UnicodeError, RecursionError:
        envelope = decode(data, _Envelope)
        event = decode(envelope.payload or data, EntityEvent)
        message_type = event.message_type or envelope.message_type or envelope.type
        storage_ref = event.storage_ref or envelope.storage_ref
    entity = named_id(event.id, event.entity_id)
    return entity, facts_of(entity, event.triples, message_type or port_type, storage_ref, hierarchy=hierarchy)


def claimed_id(data: bytes) -> str | None:
    """What a bad event gives as its entity's id."""
    try:
        fields = decode(decode(data, _Envelope).payload or data, dict[str, Any])
    except MillpondError:
        return None
    given = fields.get("id", fields.get("entity_id"))
    return given[:300] if isinstance(given, str) else None
