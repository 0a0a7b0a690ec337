"""Reads the body of an `e_capture` call into the store's commands. A bad capture spoils only itself."""

import base64
from collections.abc import Callable, Iterator
from compression import zstd
from hashlib import sha256

import msgspec
from msgspec import Raw, Struct

from millpond import limits
from millpond.errors import MillpondError, invalid, too_large
from millpond.wire.capture import METADATA_BYTES, PAYLOAD_BYTES, Capture, NewCapture, Wait
from millpond.wire.common import decode
from millpond_services.store.tables.capture_intake import DeleteCapture, KeepCapture, StagePiece
from millpond_services.store.tables.captures import PIECE_BYTES, Payload, source_id_of

_PARSED_BYTES = limits.MIB
"""A larger JSON payload is kept as it was sent: parsed, it could take 30 times its size, and stall the store."""
_NULL = Raw(b"null")


class _Item(NewCapture, frozen=True, kw_only=True):
    payload: Raw = _NULL


class _Body(Capture, frozen=True, kw_only=True):
    payload: Raw = _NULL
    captures: list[Raw] | None = None  # type: ignore[assignment]


class Change(Struct, frozen=True):
    command: KeepCapture | DeleteCapture
    pieces: list[StagePiece] = []
    """To be committed first."""


class CaptureBody(Struct, frozen=True):
    changes: list[Change | MillpondError]
    batch: bool
    wait: Wait


def read_body(data: bytes, source_types: list[str], lane_for: Callable[[str | None], str]) -> CaptureBody:
    """Raises `MillpondError` if the body as a whole is bad. `lane_for` checks a capture's lane, or supplies it."""
    body = decode(data, _Body)
    if body.captures is not None:
        if len(body.captures) > limits.RECORDS_PER_REQUEST:
            raise too_large(f"`captures` holds {len(body.captures)}; send at most {limits.RECORDS_PER_REQUEST} at once")
        for field in NewCapture.__struct_fields__:
            if field != "lane" and getattr(body, field) not in (None, False, _NULL):
                raise invalid(f"`{field}` cannot stand beside `captures`; put it in each capture")

    def changes() -> Iterator[Change | MillpondError]:
        for each in [body] if body.captures is None else body.captures:
            try:
                capture = decode(each, _Item) if isinstance(each, Raw) else each
                yield _change(capture, source_types, lane_for(capture.lane or body.lane))
            except MillpondError as error:
                yield error

    return CaptureBody(list(changes()), body.captures is not None, body.wait)


def _change(capture: NewCapture, source_types: list[str], lane: str) -> Change:
    if capture.source_id:
        if not capture.deleted or capture.source_type or capture.uri:
            raise invalid("`source_id` goes only with `deleted`, in place of `source_type` and `uri`")
        return Change(DeleteCapture(lane, capture.source_id))
    if capture.source_type is None or capture.source_type not in source_types:
        raise invalid(f"`source_type` must be one of {', '.join(source_types)}; add others in sources.yaml")
    if capture.uri is None or capture.uri.isspace():
        raise invalid("`uri` is required; it names the capture, so that sending it again replaces it")
    source_id = source_id_of(lane, capture.source_type, capture.uri)
    if capture.deleted:
        return Change(DeleteCapture(lane, source_id))
    metadata = msgspec.json.encode(capture.metadata or {}, order="sorted")
    if len(metadata) > METADATA_BYTES:
        raise too_large(f"`metadata` is over {METADATA_BYTES} bytes; put long text in `payload`")
    data, digest = _payload(capture)
    payload = Payload(capture.source_type, capture.uri, metadata, digest, len(data))
    *earlier, last = (zstd.compress(data[start : start + PIECE_BYTES], 1) for start in range(0, len(data), PIECE_BYTES))
    pieces = [StagePiece(lane, source_id, digest, index, piece) for index, piece in enumerate(earlier)]
    return Change(KeepCapture(lane, source_id, payload, capture.force, last), pieces)


def _payload(capture: NewCapture) -> tuple[bytes, bytes]:
    """Its bytes, and a digest that does not depend on the order of a JSON object's members, up to `_PARSED_BYTES`."""
    given = capture.payload
    if memoryview(given)[0] in b"{[" and len(compact := msgspec.json.format(given, indent=-1)) > _PARSED_BYTES:
        given = Raw(compact)
    else:
        given = decode(given, object)
    if given is None:
        raise invalid("`payload` is required, unless `deleted` is true")
    if capture.encoding == "base64":
        try:
            data = same = base64.b64decode(given.encode().translate(None, b"\r\n "), validate=True)
        except ValueError, AttributeError:
            raise invalid("`payload` is not base64, though `encoding` says so; encode it or drop `encoding`") from None
    elif isinstance(given, str):
        data = same = given.encode()
    else:
        data, same = msgspec.json.encode(given), msgspec.json.encode(given, order="sorted")
    if not data or data.isspace():
        raise invalid("`payload` is blank; send some content, or `deleted` to remove the capture's records")
    if len(data) > PAYLOAD_BYTES:
        raise too_large(f"`payload` is over {PAYLOAD_BYTES} bytes; split it into several captures")
    return data, sha256(same).digest()
