"""Captures: raw payloads, kept in pieces, and how far the router has got with each.

The commands that change them are in `capture_intake.py` and `capture_work.py`, and erasure is in `capture_archive.py`.
"""

from collections.abc import Iterator

from msgspec import Struct

from millpond import limits
from millpond.wire.capture import State
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.store.tables import changes, counters
from millpond_services.writes import digest, keyed_id

PIECE_BYTES = 2 * limits.MIB


class Payload(Struct, frozen=True, array_like=True, gc=False):
    """All that a caller sent, but for the bytes themselves."""

    source_type: str
    uri: str
    metadata: bytes
    digest: bytes
    size: int

    @property
    def pieces(self) -> int:
        return -(-self.size // PIECE_BYTES)


class Row(Struct, array_like=True, gc=False):
    lane: str
    payload: Payload
    version: int = -1
    state: State = "pending"
    deleted: bool = False
    reason: str = ""
    at: int = 0
    records: int = 0
    """How many records it was last made into."""
    reserved: int = 0
    """No record was ever written at this position or a later one."""
    settled: bool = False
    """This version has been processed before, so a record of it that is deleted now was deleted by a user."""
    first_change: int = 0
    """The change that announced the first piece; the other pieces follow it."""
    erasures: int = 0
    forgiven: int = 0
    """The erasures before this one were overruled by `force`."""

    @property
    def held(self) -> bool:
        """Whether the store has the payload's bytes."""
        return not self.deleted and self.state != "erased"


class Erasure(Struct, frozen=True, array_like=True, gc=False):
    """Enough to know an erased payload, and the erased record's text, if they come again."""

    payload: bytes
    text: bytes


CAPTURES = Table("captures", Row)
PIECES = Table("capture_pieces", bytes)
BY_LANE = Table("captures_by_lane", bytes)
BY_STATE = Table("captures_by_state", bytes)
"""Of those that are pending or failed."""
ERASURES = Table("capture_erasures", Erasure)
ERASED_PAYLOADS = Table("erased_payloads", bytes)
_INDEXED = ("pending", "failed")


def source_id_of(lane: str, source_type: str, uri: str) -> str:
    return "src_" + digest(lane, source_type, uri).hex()


def record_key(source_id: str, position: int) -> str:
    return f"{source_id}/{position}"


def record_ids(lane: str, source_id: str, start: int, stop: int) -> list[str]:
    return [keyed_id(lane, record_key(source_id, position)) for position in range(start, stop)]


def text_mark(source_id: str, content_hash: str) -> bytes:
    """Unlike the content hash, it matches nothing outside this capture."""
    return digest(source_id, content_hash, size=8)


def find(txn: Txn, source_id: str) -> Row | None:
    return CAPTURES.get(txn, source_id.encode())


def lane_key(lane: str, rest: bytes = b"") -> bytes:
    return digest(lane) + rest


def piece_key(source_id: str, payload_digest: bytes, index: int) -> bytes:
    return source_id.encode() + payload_digest + index.to_bytes(2)


def put_piece(txn: Txn, lane: str, source_id: str, payload_digest: bytes, index: int, data: bytes) -> None:
    """Its lane knows of it at once, so erasure finds even a payload whose other pieces never came."""
    BY_LANE.put(txn, lane_key(lane, source_id.encode()), b"")
    PIECES.put(txn, piece_key(source_id, payload_digest, index), data)


def keys_under(txn: Txn, table: Table[bytes], prefix: bytes, start: bytes = b"") -> Iterator[bytes]:
    """What follows `prefix` in each key under it. The values are not read."""
    cursor = table.cursor(txn)
    if cursor.set_range(prefix + start):
        for key in cursor.iternext(values=False):
            if not key.startswith(prefix):
                return
            yield key[len(prefix) :]


def drop_pieces(txn: Txn, source_id: str, but: bytes | None = None) -> None:
    for rest in list(keys_under(txn, PIECES, source_id.encode())):
        if rest[:-2] != but:
            PIECES.delete(txn, source_id.encode() + rest)


def ids_in_state(txn: Txn, state: State, start: str = "") -> Iterator[str]:
    return (key.decode() for key in keys_under(txn, BY_STATE, state.encode(), start.encode()))


def ids_in_lane(txn: Txn, lane: str, start: str = "") -> Iterator[str]:
    return (key.decode() for key in keys_under(txn, BY_LANE, lane_key(lane), start.encode()))


def save(txn: Txn, source_id: str, row: Row, state: State, reason: str = "") -> None:
    key = source_id.encode()
    if old := CAPTURES.get(txn, key):
        counters.add(txn, -1, "captures", old.state)
        BY_STATE.delete(txn, old.state.encode() + key)
    else:
        BY_LANE.put(txn, lane_key(row.lane, key), b"")
    row.state, row.reason = state, reason
    counters.add(txn, 1, "captures", state)
    if state in _INDEXED:
        BY_STATE.put(txn, state.encode() + key, b"")
    CAPTURES.put(txn, key, row)


def announce(txn: Txn, event_type: str, source_id: str, row: Row, number: int | None = None) -> int:
    version = row.version if number is None else number
    return changes.announce(txn, changes.Change(event_type, source_id, row.lane, version, txn.now))


PART = Part([CAPTURES, PIECES, BY_LANE, BY_STATE, ERASURES, ERASED_PAYLOADS])
