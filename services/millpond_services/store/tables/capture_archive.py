"""How captures are erased, go into the archive, and come back from it."""

from datetime import datetime

import msgspec
from msgspec import Raw, Struct

from millpond import times
from millpond.wire.audit import Event
from millpond_services.store.database import Txn
from millpond_services.store.part import Archived, Part
from millpond_services.store.tables import captures, fences
from millpond_services.store.tables.capture_intake import hold, withdraw
from millpond_services.store.tables.capture_work import settle
from millpond_services.store.tables.captures import ERASED_PAYLOADS, ERASURES, PIECES, Erasure, Payload, Row
from millpond_services.store.tables.records import Record

_NOTHING = Payload("", "", b"", b"", 0)


class _Piece(Struct, frozen=True):
    source_type: str
    uri: str
    metadata: Raw
    digest: bytes
    size: int
    index: int
    data: bytes
    forgiven: int
    reserved: int


class _Outcome(Struct, frozen=True):
    records: int
    reserved: int
    reason: str


class _Tombstone(Struct, frozen=True):
    digest: bytes
    text: bytes
    reserved: int
    version: int


def erase_record(txn: Txn, _place: bytes, record: Record) -> None:
    """The payload holds the record's text, so it goes too. The capture's other records stay."""
    if record.source_id and (row := captures.find(txn, record.source_id)) and row.lane == record.lane:
        _erase(txn, record.source_id, row, captures.text_mark(record.source_id, record.content_hash))


def erase_lane(txn: Txn, lane: str) -> None:
    for source_id in list(captures.ids_in_lane(txn, lane)):
        captures.drop_pieces(txn, source_id)
        if (row := captures.find(txn, source_id)) and row.payload != _NOTHING:
            _erase(txn, source_id, row, b"")


def _erase(txn: Txn, source_id: str, row: Row, text: bytes) -> None:
    captures.announce(txn, "source_erased", source_id, row, row.erasures)
    _bury(txn, source_id, row, row.erasures, Erasure(row.payload.digest, text))


def _bury(txn: Txn, source_id: str, row: Row, number: int, erasure: Erasure) -> None:
    ERASURES.put(txn, source_id.encode() + number.to_bytes(4), erasure)
    if erasure.payload:
        ERASED_PAYLOADS.put(txn, captures.lane_key(row.lane, erasure.payload), b"")
    captures.drop_pieces(txn, source_id)
    row.payload, row.erasures = _NOTHING, number + 1
    # A deletion that the router has yet to carry out needs no payload, and still stands.
    if row.deleted and row.state == "pending":
        captures.save(txn, source_id, row, "pending")
    else:
        fences.advance(txn, source_id, erased=True)
        captures.save(txn, source_id, row, "erased")


def _body(txn: Txn, event: Event) -> object:
    source_id = event.source_id or ""
    if (row := captures.find(txn, source_id)) is None:
        return None
    if event.event_type == "source_erased":
        erasure = ERASURES.require(txn, source_id.encode() + (event.version or 0).to_bytes(4))
        return _Tombstone(erasure.payload, erasure.text, row.reserved, row.version)
    if event.version != row.version or row.payload == _NOTHING:
        return None
    if event.event_type in ("source_processed", "source_failed"):
        return _Outcome(row.records, row.reserved, row.reason)
    payload, index = row.payload, event.seq - row.first_change
    if not row.held or not 0 <= index < payload.pieces:
        # The archive was behind, and the payload has gone. Erasure still has to know what it was.
        index, data = -1, b""
    else:
        data = PIECES.require(txn, captures.piece_key(source_id, payload.digest, index))
    metadata = Raw(payload.metadata)
    return _Piece(
        payload.source_type,
        payload.uri,
        metadata,
        payload.digest,
        payload.size,
        index,
        data,
        row.forgiven,
        row.reserved,
    )


def _restore(txn: Txn, event: Event, body: Raw) -> None:
    source_id, at = event.source_id or "", times.micros(datetime.fromisoformat(event.at))
    known = captures.find(txn, source_id)
    row = known or Row(event.lane or "", _NOTHING, at=at)
    if bytes(body) in (b"", b"null"):
        if event.event_type == "source_deleted" and known:
            withdraw(txn, source_id, row, at)
    elif event.event_type == "source_erased":
        tombstone = msgspec.json.decode(body, type=_Tombstone)
        row.reserved, row.version = max(row.reserved, tombstone.reserved), tombstone.version
        _bury(txn, source_id, row, event.version or 0, Erasure(tombstone.digest, tombstone.text))
    elif event.event_type in ("source_processed", "source_failed"):
        outcome = msgspec.json.decode(body, type=_Outcome)
        if known:
            row.records, row.reserved = outcome.records, max(row.reserved, outcome.reserved)
            failure = (outcome.reason or "it failed before a restore") if event.event_type == "source_failed" else ""
            settle(txn, source_id, row, outcome.records, failure)
    else:
        _restore_piece(txn, event, row, msgspec.json.decode(body, type=_Piece), at)


def _restore_piece(txn: Txn, event: Event, row: Row, piece: _Piece, at: int) -> None:
    source_id = event.source_id or ""
    if piece.data:
        captures.put_piece(txn, row.lane, source_id, piece.digest, piece.index, piece.data)
    if event.event_type == "source_piece":
        return
    payload = Payload(piece.source_type, piece.uri, bytes(piece.metadata), piece.digest, piece.size)
    row.version, row.first_change, row.forgiven = event.version or 0, event.seq - piece.index, piece.forgiven
    row.reserved = max(row.reserved, piece.reserved)
    if piece.data:
        hold(txn, source_id, row, payload, at)
    else:
        row.payload = payload
        withdraw(txn, source_id, row, at)


PART = Part(archived={"source": Archived(_body, _restore)}, erase_record=erase_record, erase_lane=erase_lane)
