"""`e_read`."""

from millpond import times
from millpond.errors import invalid, too_large
from millpond.wire.read import Read, Records
from millpond_services.api.action import Action, Operation
from millpond_services.api.call import Call
from millpond_services.query.entries import entry_of
from millpond_services.store.database import Txn
from millpond_services.store.tables import changes, records
from millpond_services.writes import keyed_id


async def read(call: Call, request: Read) -> Records:
    if request.sr_ids is None and request.keys is None:
        raise invalid("give `sr_ids` or `keys`")
    zone = times.read_zone(call.node.config.settings.timezone)
    as_of = None if request.as_of is None else times.last_instant(request.as_of, zone, "as_of")
    asked = [(sr_id, [sr_id]) for sr_id in request.sr_ids or ()]
    asked += [(key, [keyed_id(lane, key) for lane in call.lanes()]) for key in request.keys or ()]
    answer, room = Records([], []), call.node.broker.nc.max_payload
    with call.read() as txn:
        for name, sr_ids in asked:
            found = [each for sr_id in sr_ids if (each := _version(call, txn, sr_id, as_of))]
            if not found:
                answer.not_found.append(name)
            for place, record in found:
                entry = entry_of(record)
                entry.content, entry.content_hash = records.content_of(txn, place, record), record.content_hash
                answer.srs.append(entry)
                if (room := room - len(entry.content)) < 0:
                    raise too_large("these records are too large for one answer; ask for fewer `sr_ids` or `keys`")
    return answer


def _version(call: Call, txn: Txn, sr_id: str, as_of: int | None) -> tuple[bytes, records.Record] | None:
    found = call.lookup(txn, sr_id, deleted=as_of is not None)
    if found is None or as_of is None:
        return found
    place, current = found
    if (record := _as_it_stood(txn, place, as_of)) is None:
        return None
    record.successor = None
    if "sr_superseded" in _past(txn, place, as_of):
        others = (records.lookup(txn, each) for each in (current.superseded_by, current.successor) if each)
        record.successor = next((each[1].sr_id for each in others if each and _as_it_stood(txn, each[0], as_of)), None)
    return place, record


def _as_it_stood(txn: Txn, place: bytes, as_of: int) -> records.Record | None:
    """None if it was not yet written then, or was deleted."""
    # By time and not by number: what came from a peer may have been written before what was here already.
    versions = [version for version in records.history(txn, place) if version.updated_at <= as_of]
    if not versions:
        return None
    record, past = max(versions, key=lambda version: version.updated_at), _past(txn, place, as_of)
    return None if past.get("sr_deleted", 0) > max(record.updated_at, past.get("sr_undeleted", 0)) else record


def _past(txn: Txn, place: bytes, as_of: int) -> dict[str, int]:
    """When each type of event had last happened to the record."""
    trail = changes.indexed_changes(txn, changes.TRAILS, place)
    return {change.event_type: change.at for _, change in trail if change.at <= as_of}


_SUMMARY = "Read whole records by id or key, as they are or as they were."
OPERATION = Operation("e_read", _SUMMARY, [Action("read", _SUMMARY, Read, Records, read)], "read")
