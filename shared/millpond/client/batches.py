"""Packs records into requests."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Raw

from millpond import limits
from millpond.client.connection import encode
from millpond.errors import MillpondError, Refusal, invalid
from millpond.wire.common import check_request_size
from millpond.wire.ingest import NewRecord

Record = str | Mapping[str, object] | NewRecord | Raw

_BATCH_BYTES = limits.MIB
_ENVELOPE_BYTES = 16 * 1024


def batches(records: Iterable[Record]) -> Iterator[list[Raw | Refusal]]:
    """Reads no further ahead than one record. One that cannot be sent at all is a refusal in its place."""
    if isinstance(records, str | Mapping):
        raise invalid("`records` is one record; put it in a list")
    batch: list[Raw | Refusal] = []
    size = 0
    for record in records:
        packed = _packed(record)
        length = len(packed) if isinstance(packed, Raw) else 0
        if batch and (len(batch) == limits.RECORDS_PER_REQUEST or size + length > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(packed)
        size += length
    if batch:
        yield batch


def _packed(record: Record) -> Raw | Refusal:
    try:
        data = encode({"content": record} if isinstance(record, str) else record)
        check_request_size(len(data), limits.REQUEST_BYTES - _ENVELOPE_BYTES)
    except MillpondError as error:
        return Refusal(error.problem)
    return Raw(data)
