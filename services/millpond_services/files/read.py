"""Reads a file of any kind."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from millpond_services.files.items import Capture, Failed, Item, Row, Skipped

_WHOLE = {".md": "note", ".txt": "note", ".eml": "email", ".html": "article", ".pdf": "document", ".docx": "document"}


def read_file(path: Path) -> Iterator[Item]:
    """Streams what `path` holds. It never raises for a bad file: that is a `Failed` item."""
    if source_type := _WHOLE.get(path.suffix.lower()):
        yield Capture(source_type, path.resolve().as_uri(), path.read_bytes())
    elif path.suffix == ".jsonl":
        with path.open("rb") as file:
            yield from read_stream(file, str(path))
    else:
        yield Skipped(str(path), "not a kind of file that Millpond reads")


def read_stream(stream: BinaryIO, name: str = "-") -> Iterator[Item]:
    """JSON Lines from a stream that need not be seekable."""
    for number, line in enumerate(stream, 1):
        try:
            yield Row(json.loads(line), number)
        except ValueError:
            yield Failed(name, "not valid JSON", number)
