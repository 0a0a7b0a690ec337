"""The export format: JSON Lines of a header, one line for each change, and a footer that counts them."""

import codecs
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from millpond import limits, times
from millpond.errors import MillpondError, invalid, too_large
from millpond.wire.common import decode
from millpond.wire.peers import BYTES_AT_ONCE, COPIES_AT_ONCE, Copy

EXPORT_FORMAT = 1


class Header(Struct, frozen=True):
    millpond_export: int
    lanes: list[str] = []
    exported_at: str = ""


class Footer(Struct, frozen=True, forbid_unknown_fields=True):
    changes: int


def line(value: Header | Copy | Footer) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def header_for(lanes: list[str]) -> Header:
    return Header(EXPORT_FORMAT, lanes, times.iso(times.now()))


def read_batches(lines: Iterable[bytes]) -> Iterator[list[Copy]]:
    """The file's changes, in batches that each fit a call. Raises at the first line that is wrong, or missing."""
    filled = ((n, text) for n, raw in enumerate(lines, 1) if (text := raw.removeprefix(codecs.BOM_UTF8).strip()))
    _check_header(next(filled, (0, b""))[1])
    batch: list[Copy] = []
    count = size = 0
    for number, text in filled:
        try:
            if len(text) >= limits.REQUEST_BYTES:
                raise too_large(f"it is over {limits.REQUEST_BYTES} bytes")
            if b'"event_type"' not in text:
                _check_footer(decode(text, Footer), count, last=next(filled, None) is None)
                break
            copy = decode(text, Copy)
        except MillpondError as error:
            raise MillpondError(error.code, f"line {number}: {error.message}") from None
        if batch and (len(batch) == COPIES_AT_ONCE or size + len(text) > BYTES_AT_ONCE):
            yield batch
            batch, size = [], 0
        batch.append(copy)
        count, size = count + 1, size + len(text)
    else:
        raise invalid(f"the file ends after {count} changes without its last line, so it is cut short; export it again")
    if batch:
        yield batch


def _check_header(text: bytes) -> None:
    try:
        found = decode(text, Header).millpond_export
    except MillpondError:
        raise invalid(
            "the file does not start with an export's header in UTF-8; for other files use `millpond ingest`"
        ) from None
    if found != EXPORT_FORMAT:
        raise invalid(f"the file has format {found} and this release reads {EXPORT_FORMAT}; upgrade it")


def _check_footer(footer: Footer, count: int, *, last: bool) -> None:
    if not last:
        raise invalid("more follows the export's last line; import one export at a time")
    if footer.changes != count:
        raise invalid(f"`changes` is {footer.changes} but the file holds {count}; if you edited it, correct that")
