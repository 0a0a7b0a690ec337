"""Takes the writes to erased records, lanes and entities out of parked events, and keeps the rest of each."""

import contextlib
import json
import re
from typing import Any

import msgspec

from millpond.bus import parking
from millpond.bus.broker import Broker
from millpond.bus.parking import Parked
from millpond.wire.common import DEFAULT_LANE
from millpond_services.graph.facts import claimed_id
from millpond_services.graph.queues import COMPONENT, RETRIES, Arrival
from millpond_services.pipeline.events import Submission, WriteEvent
from millpond_services.store.tables.clearing import lane_subject
from millpond_services.writes import Erase, Put, Write, keyed_id, stamped_id

_DOTTED = re.compile(rb"[\w.-]+")
_NAMED_LANE = re.compile(rb'"lane"\s*:\s*("(?:[^"\\]|\\.)*")')


async def clear_parked(broker: Broker, subjects: set[str]) -> None:
    async for seq, parked in parking.parked_from(broker):
        rest = without_erased(parked, subjects, broker.settings.prefix)
        if rest != parked.body:
            if rest is not None:
                await parking.park(broker, parked.component, parked.reason, parked.subject, rest, f"{parked.at}-{seq}")
            await parking.discard(broker, seq)


def without_erased(parked: Parked, subjects: set[str], prefix: str) -> bytes | None:
    """The event's body less its writes to erased records and lanes, or None if nothing else is in it."""
    queue = parked.subject.removeprefix(f"{prefix}.").partition(".")[0]
    try:
        if parked.component == COMPONENT:
            is_wrapped = parked.subject == f"{prefix}.{RETRIES.subject}"
            data = msgspec.msgpack.decode(parked.body, type=Arrival).data if is_wrapped else parked.body
            return None if _is_of_erased_entity(data, subjects) else parked.body
        if queue == "ingest":
            return _published_without(parked.body, subjects)
        if queue == "intake":
            sent = msgspec.msgpack.decode(parked.body, type=Submission)
            kept = [index for index, write in enumerate(sent.writes) if not _is_erased(write, subjects)]
            claims = [sent.claims[index] for index in kept] if sent.claims else None
            rest: object = Submission([sent.writes[index] for index in kept], sent.reply, claims)
            return _repacked(parked.body, len(sent.writes), len(kept), rest)
        if queue == "validated":
            events = msgspec.msgpack.decode(parked.body, type=list[WriteEvent])
            left = [e for e in events if not (_is_erased(e.write, subjects) or stamped_id(e.stamp) in subjects)]
            return _repacked(parked.body, len(events), len(left), left)
    except ValueError, RecursionError, msgspec.DecodeError:
        return None if _seems_erased(parked.body, subjects, published=queue == "ingest") else parked.body
    return parked.body


def _is_of_erased_entity(event: bytes, subjects: set[str]) -> bool:
    """One that cannot be read goes if it names an erased entity anywhere."""
    if (entity := claimed_id(event)) is not None:
        return entity in subjects
    return any(word.decode() in subjects for word in _DOTTED.findall(event) if word.count(b".") == 5)


def _repacked(body: bytes, before: int, after: int, rest: object) -> bytes | None:
    return body if after == before else msgspec.msgpack.encode(rest) if after else None


def _is_erased(write: Write, subjects: set[str]) -> bool:
    if isinstance(write, Erase):
        return False
    key = write.key if isinstance(write, Put) else None
    return _names_erased(write.lane, key, subjects) or getattr(write, "sr_id", None) in subjects


def _names_erased(lane: object, key: object, subjects: set[str]) -> bool:
    if not isinstance(lane, str):
        return False
    return lane_subject(lane) in subjects or (isinstance(key, str) and keyed_id(lane, key) in subjects)


def _published_without(body: bytes, subjects: set[str]) -> bytes | None:
    # These are the bodies that were refused, so no field can be counted on to have its type.
    sent = json.loads(body)
    if not isinstance(sent, dict):
        raise ValueError("not an object")

    def is_erased(record: Any) -> bool:
        fields = record if isinstance(record, dict) else {}
        return _names_erased(fields.get("lane") or sent.get("lane") or DEFAULT_LANE, fields.get("key"), subjects)

    if not isinstance(records := sent.get("records"), list):
        return None if is_erased(sent) else body
    left = [record for record in records if not is_erased(record)]
    return body if len(left) == len(records) else json.dumps(sent | {"records": left}).encode() if left else None


def _seems_erased(body: bytes, subjects: set[str], *, published: bool) -> bool:
    """A body that cannot be read goes whole if it names an erased lane or id."""
    named = {lane_subject(DEFAULT_LANE)} if published and not _NAMED_LANE.search(body) else set()
    for quoted in _NAMED_LANE.findall(body):
        with contextlib.suppress(ValueError):
            named.add(lane_subject(json.loads(quoted)))
    return not subjects.isdisjoint(named | {found.decode() for found in re.findall(rb"sr_[0-9a-f]{32}", body)})
