"""Answers already given, remembered for a bounded time so that a repeat gets the same one and changes nothing."""

from compression import zstd
from hashlib import blake2b
from itertools import islice, takewhile

import msgspec
from msgspec import Struct

from millpond import times
from millpond.errors import MillpondError
from millpond.wire.ingest import Written
from millpond_services.store.database import Table, Txn
from millpond_services.store.part import Part
from millpond_services.writes import digest

ENTRY_MEMORY = 600 * times.SECOND
REQUEST_MEMORY = times.DAY
_FORGET_AT_ONCE = 2000
_PLAIN_RESULT_BYTES = 2048
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Claim(Struct, frozen=True, array_like=True, gc=False):
    """A write's claim to be one that was sent before under the same `request_id`."""

    identity: bytes
    fingerprint: bytes

    @classmethod
    def of(cls, lane: str, request_id: str, index: int, asked: object) -> Claim:
        """For the write at `index` of a request. Each lane has request ids of its own."""
        fingerprint = blake2b(msgspec.msgpack.encode(asked), digest_size=8).digest()
        return cls(digest(lane, request_id, size=14) + index.to_bytes(2), fingerprint)


class Receipt(Struct, frozen=True, array_like=True, gc=False):
    fingerprint: bytes
    written: Written | None
    count: int = 0


class _Results(Table[bytes]):
    """Those of a batch are much alike, and are kept compressed."""

    def __init__(self, name: str) -> None:
        super().__init__(name, bytes)
        self._encode = lambda results: zstd.compress(results, 1) if len(results) > _PLAIN_RESULT_BYTES else results
        self._decode = lambda row: zstd.decompress(row) if row.startswith(ZSTD_MAGIC) else row


ENTRY_RESULTS = _Results("entry_results")
"""By a log entry's identity, which starts with its time."""
RECEIPTS = Table("receipts", Receipt)
RECEIPT_AGES = Table("receipt_ages", bytes)


def earlier_answer(txn: Txn, claim: Claim) -> Receipt | None:
    receipt = RECEIPTS.get(txn, claim.identity)
    # Erasure blanks the fingerprint and keeps the receipt, so that a repeat revives nothing.
    if receipt and receipt.fingerprint and receipt.fingerprint != claim.fingerprint:
        raise MillpondError("conflict", "`request_id` was already used for a different write; use a new one")
    return receipt


def remember_answer(txn: Txn, claim: Claim, written: Written | None, count: int = 0) -> None:
    RECEIPTS.put(txn, claim.identity, Receipt(claim.fingerprint, written, count))
    RECEIPT_AGES.put(txn, txn.now.to_bytes(8) + claim.identity, b"")


def forget_old(txn: Txn) -> None:
    """Depends on the entry's time alone, so every store forgets alike however it groups entries."""
    for key in _older(txn, ENTRY_RESULTS, ENTRY_MEMORY):
        ENTRY_RESULTS.delete(txn, key)
    for key in _older(txn, RECEIPT_AGES, REQUEST_MEMORY):
        RECEIPT_AGES.delete(txn, key)
        RECEIPTS.delete(txn, key[8:])


def _older(txn: Txn, table: Table[bytes], age: int) -> list[bytes]:
    horizon = max(0, txn.now - age).to_bytes(8)
    return list(islice(takewhile(horizon.__gt__, table.cursor(txn).iternext(values=False)), _FORGET_AT_ONCE))


PART = Part([ENTRY_RESULTS, RECEIPTS, RECEIPT_AGES])
