"""Reads the body of an `e_ingest` call or of a publish to `millpond.ingest`. A bad record spoils only itself."""

import json
from collections.abc import Iterator
from hashlib import blake2b

import msgspec
from msgspec import Raw

from millpond import limits, times
from millpond.config.settings import Settings
from millpond.errors import MillpondError, invalid, too_large
from millpond.wire.common import DEFAULT_LANE, check_lane, check_request_size, decode
from millpond.wire.ingest import Ingest, NewRecord
from millpond.wire.properties import read_properties
from millpond_services.store.tables.receipts import Claim
from millpond_services.writes import Edit, Put, digest


class _Body(Ingest, frozen=True, kw_only=True):
    records: list[Raw] | None = None  # type: ignore[assignment]


class IngestBody:
    """Raises `MillpondError` if the body as a whole is bad."""

    def __init__(self, data: bytes, settings: Settings) -> None:
        check_request_size(len(data))
        self._settings = settings
        self._body = body = _decode_body(data)
        self.records, self.lane, self.wait, self.request_id = body.records, body.lane, body.wait, body.request_id
        if body.action not in (None, "ingest"):
            raise invalid("`action` is not a field of e_ingest; leave it out")
        if body.records is None:
            return
        if len(body.records) > limits.RECORDS_PER_REQUEST:
            raise too_large(f"`records` holds {len(body.records)}; send at most {limits.RECORDS_PER_REQUEST} at once")
        for field in NewRecord.__struct_fields__:
            if field != "lane" and getattr(body, field) is not None:
                raise invalid(f"`{field}` cannot stand beside `records`; put it in each record")

    def puts(self, implied_lane: str | None = None) -> Iterator[Put | MillpondError]:
        """For each record in order, its write or why it is refused."""
        for record in [self._body] if self.records is None else self.records:
            try:
                fields = decode(record, NewRecord) if isinstance(record, Raw) else record
                put = read_record(fields, self._settings, self.lane or implied_lane)
                yield msgspec.structs.replace(put, unless_erased=True) if self._body.unless_erased else put
            except MillpondError as error:
                yield error


def _decode_body(data: bytes) -> _Body:
    try:
        return decode(data, _Body)
    except MillpondError as error:
        if "not valid JSON" not in error.message or b"\\ud" not in data.lower():
            raise
        # msgspec stops at half a surrogate pair even in a value that it skips, which would spoil the other records.
        try:
            body = json.loads(data.decode())
            records = [Raw(json.dumps(record).encode()) for record in body.pop("records")]
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            raise error from None
        return msgspec.structs.replace(decode(json.dumps(body).encode(), _Body), records=records)


def read_content(content: str | None) -> str:
    if content is None:
        raise invalid("`content` is required")
    if not content or content.isspace():
        raise invalid("`content` is blank; send some text")
    if len(content) * 4 > limits.CONTENT_BYTES and len(content.encode()) > limits.CONTENT_BYTES:
        raise too_large(f"`content` is over {limits.CONTENT_BYTES} bytes; split it into records of one `thread`")
    return content


def read_record(record: NewRecord | Ingest, settings: Settings, implied_lane: str | None = None) -> Put:
    lane = record.lane or implied_lane
    if lane is None and settings.require_lane:
        raise invalid("`lane` is required by this engine; name one")
    occurred_at = record.occurred_at
    if occurred_at is not None:
        occurred_at = times.read_moment(occurred_at, times.read_zone(settings.timezone), "occurred_at").isoformat()
    return Put(
        check_lane(lane or DEFAULT_LANE),
        read_content(record.content),
        read_properties(record.properties) if record.properties else [],
        record.key,
        occurred_at,
        record.thread,
        record.source_type or "conversational",
        list(dict.fromkeys(record.supersedes or ())),
    )


def claim_for(request_id: str | None, index: int, write: Put | Edit) -> Claim | None:
    if request_id is None:
        return None
    # A caller that stamps each try with the present, as the MCP tool does, is still repeating one write.
    timeless = msgspec.structs.replace(write, occurred_at=None) if isinstance(write, Put) else write
    fingerprint = blake2b(msgspec.msgpack.encode(timeless), digest_size=8).digest()
    return Claim(digest(write.lane, request_id, size=14) + index.to_bytes(2), fingerprint)
