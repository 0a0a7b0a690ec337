"""Reads a file of any kind."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO
from urllib.parse import quote

from millpond.wire.capture import PAYLOAD_BYTES
from millpond_services.files.feeds import feed_items
from millpond_services.files.items import OVERSIZE, BadFile, Capture, Failed, Item, Skipped
from millpond_services.files.json_files import holds_records, json_records
from millpond_services.files.json_values import Values, file_values, line_values, unwrapped
from millpond_services.files.mbox import is_mbox, read_mbox
from millpond_services.files.rows import Rows
from millpond_services.files.tables import table_records
from millpond_services.files.text import decode, open_text
from millpond_services.files.walk import is_maildir

_WHOLE = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org"), "note"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "article"),
    ".eml": "email",
    ".pdf": "document",
    ".docx": "document",
}
_FEED = re.compile(r"<(\w+:)?(rss|feed|RDF)[\s>/]")
_EXPORT_MEMBER = re.compile(r"(^|/)conversations(-\d+)?\.json$")
_HEAD_BYTES = 8192


def read_file(path: Path) -> Iterator[Item]:
    """Streams what `path` holds. It never raises for a bad file: that is a `Failed` item."""
    try:
        if path.is_fifo():
            with path.open("rb") as stream:
                yield from read_stream(stream, str(path))
        elif path.stat().st_size == 0:
            broken = _WHOLE.get(path.suffix.lower()) == "document"
            yield Failed(str(path), "corrupt: the file is empty") if broken else Skipped(str(path), "empty")
        else:
            yield from _items(path, path.resolve())
    except BadFile as error:
        yield Failed(str(path), str(error))
    except UnicodeError:
        yield Failed(str(path), "corrupt: not text in one encoding; save it as UTF-8")
    except OSError as error:
        yield Failed(str(path), error.strerror or "cannot be read")


def read_stream(stream: BinaryIO, name: str = "-") -> Iterator[Item]:
    """JSON Lines in UTF-8, from a stream that need not be seekable. A stream has no identity, so rows get no keys."""
    text = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
    try:
        yield from Rows(lambda: json_records(line_values(text), "stream:"), name, None)
    finally:
        if not text.closed:
            text.detach()


def _items(path: Path, real: Path) -> Iterator[Item]:
    suffix, uri = path.suffix.lower(), real.as_uri()
    if real.parent.name in ("cur", "new") and is_maildir(real.parent.parent):
        # Reading a mail moves it from `new` to `cur` and adds flags to its name.
        unique = re.split(r"[:;!]2,", real.name)[0]
        yield Capture("email", f"{real.parent.parent.as_uri()}#{quote(os.fsencode(unique))}", _whole(path))
    elif suffix in _WHOLE:
        yield Capture(_WHOLE[suffix], uri, _whole(path))
    elif suffix in (".csv", ".tsv", ".tab"):
        yield from Rows(lambda: _values(path, table_records), str(path), uri)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        yield from _json(path, uri)
    elif suffix == ".zip":
        yield from _export(path, uri)
    else:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            file.seek(0)
            if suffix in (".mbox", ".mbx") or is_mbox(head):
                yield from read_mbox(file, uri, str(path))
            elif suffix in (".rss", ".atom") or (suffix in (".xml", ".rdf", "") and _FEED.search(decode(head))):
                items: list[Item] = [*feed_items(_whole(path), uri)]
                yield from items or [Skipped(str(path), "a feed with no items")]
            else:
                yield Skipped(str(path), "not a kind of file that Millpond reads")


def _whole(path: Path) -> bytes:
    if path.stat().st_size > PAYLOAD_BYTES:
        raise BadFile(OVERSIZE)
    return path.read_bytes()


def _values(path: Path, read: Callable[[TextIO], Values]) -> Values:
    with path.open("rb") as file, open_text(file) as text:
        yield from read(text)


def _json(path: Path, uri: str) -> Iterator[Item]:
    by_line = _is_by_line(path)
    read = line_values if by_line else file_values
    if not by_line and not holds_records(_values(path, read)):
        yield Capture("webhook", uri, unwrapped(_whole(path)))
    else:
        yield from Rows(lambda: json_records(_values(path, read), uri), str(path), uri)


def _is_by_line(path: Path) -> bool:
    """People save JSON and JSON Lines under each other's extension."""
    with path.open("rb") as file, open_text(file) as text:
        lines = [line.rstrip() for line in text.read(_HEAD_BYTES * 128).split("\n") if line.strip()][:20]
    lines = [line for line in lines if not line.startswith(("```", "#", "//"))]
    named_so = path.suffix.lower() != ".json"
    if not lines or (lines[0].lstrip().startswith("[") and not (lines[0].endswith("]") and lines[1:])):
        return not lines
    if any(line.startswith("{") and line.endswith("}") for line in lines):
        return named_so or len(lines) > 1
    return named_so and not lines[0].endswith("{")


def _export(path: Path, uri: str) -> Iterator[Item]:
    """The zip that ChatGPT and Claude send."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _EXPORT_MEMBER.search(member.filename)]
            if not members:
                yield Skipped(str(path), "a zip that is no chat export; unpack it")
            for member in members:
                if member.flag_bits & 1:
                    raise BadFile("encrypted: the zip needs a password; unpack it")
                if member.file_size > max(PAYLOAD_BYTES, 100 * member.compress_size):
                    raise BadFile("oversize: it unpacks to over 100 times its size, like a zip bomb")
                with io.TextIOWrapper(archive.open(member), "utf-8", "replace") as text:
                    values = json_records(file_values(text), f"{uri}/{quote(member.filename)}")
                    yield from Rows(values.__iter__, str(path), None)
    except zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError:
        raise BadFile("corrupt: the zip is damaged") from None
