"""Turns what a processor has read into records that intake accepts. Nothing is cut off to fit a limit."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from hashlib import blake2b
from typing import Any
from urllib.parse import unquote

from millpond import limits, times
from millpond.wire.ingest import NewRecord
from millpond.wire.properties import split_property
from millpond_services.capture.processors.base import Captured, Unreadable
from millpond_services.capture.processors.payloads import text_of, texts
from millpond_services.capture.processors.splitting import PART_CHARS, parts
from millpond_services.files.dates import AmbiguousDate, BadDate, read_date

type Pairs = Iterable[tuple[str, str]]

DATE_FIELDS = (
    *("occurred_at", "date", "published", "published_at", "pubdate", "created", "created_at", "timestamp", "time"),
    *("received", "received_at", "updated", "updated_at", "modified", "modified_at", "mtime"),
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_READ_APART = frozenset({*DATE_FIELDS, "title", "thread", "properties", "tags"})
# What each part repeats is bounded, or a long header over a long text would grow with their product.
_REPEATED_COUNT, _REPEATED_CHARS = 128, 8000


class Records:
    """The records of one capture, or of one piece of it, which share a title, a thread, a time and properties.

    The capture's `metadata` is laid over what the payload says. Call `of` for each text, then `rest`.
    """

    def __init__(
        self, captured: Captured, *, title: str = "", thread: str = "", dates: Iterable[Any] = (), shared: Pairs = ()
    ) -> None:
        metadata = captured.metadata
        self._zone = times.read_zone(captured.timezone)
        self._left: list[str] = []
        self._unread: list[tuple[str, str]] = []
        self._titled = False
        self.title = " ".join(_storable(text_of(metadata, "title") or title).split())
        self._thread = _name(text_of(metadata, "thread").strip() or thread or captured.uri)
        if (given := metadata.get("occurred_at")) is not None:
            try:
                dates = [read_date(given)]
            except BadDate as error:
                raise Unreadable(f"`metadata.occurred_at`: {error}") from None
        self._time = self._first_time([*dates, *(metadata.get(name) for name in DATE_FIELDS if name in metadata)])
        self._shared: list[str] = []
        room = _REPEATED_CHARS
        pairs = [*self._unread, *shared]
        titled = [] if ("subject", self.title) in pairs else [("title", self.title)]
        for text in _properties([*_given_properties(metadata), *titled, *pairs]):
            if len(text) <= room and len(self._shared) < _REPEATED_COUNT and _fits(text):
                self._shared.append(text)
                room -= len(text)
            else:
                self._left.append(text)

    def of(
        self, text: str, own: Pairs = (), date: Any = None, found_in: Callable[[int, int], Pairs] | None = None
    ) -> Iterator[NewRecord]:
        """A record for each part of `text`, with the properties `own` and those `found_in` its range of `text`."""
        self._unread = []
        time = self._first_time([date]) or self._time
        pairs = [*own, *self._unread]
        for start, end, section in parts(text):
            if not (content := _storable(text[start:end]).strip("\n").rstrip()):
                continue
            if not self._titled:
                self._titled = True
                if len(self.title) > PART_CHARS:
                    yield from self.of(self.title)
                elif self.title and self.title.split() != content.partition("\n")[0].lstrip("#").split():
                    content = f"{self.title}\n\n{content}"
            found = [*pairs, ("section", (section or "")[:200]), *(found_in(start, end) if found_in else ())]
            yield self._record(content, _properties(found), time)

    def rest(self) -> Iterator[NewRecord]:
        """The title, if there was no text to put it over, and the properties that found no room."""
        if not self._titled:
            self._titled = True
            yield from self.of(self.title)
        left = list(dict.fromkeys(self._left))
        for text in left:
            if not _fits(text):
                yield from self.of(": ".join(split_property(text)))
        left = [text for text in left if _fits(text)]
        room = limits.PROPERTIES - _REPEATED_COUNT
        for start in range(0, len(left), room):
            batch = left[start : start + room]
            yield self._record("\n".join(": ".join(split_property(text)) for text in batch), batch, self._time)

    def _record(self, content: str, own: list[str], time: str | None) -> NewRecord:
        properties = dict.fromkeys(self._shared)
        for text in own:
            if len(properties) < limits.PROPERTIES and _fits(text):
                properties[text] = None
            else:
                self._left.append(text)
        return NewRecord(content=content, properties=list(properties), occurred_at=time, thread=self._thread)

    def _first_time(self, dates: list[Any]) -> str | None:
        for date in dates:
            if date is None or date == "":
                continue
            try:
                moment = date if isinstance(date, datetime) else read_date(date)
            except AmbiguousDate as error:
                # A later date in the list, such as the last edit, would be a guess too.
                self._unread.append(("unread", f"the date {error}"))
                return None
            except BadDate:
                continue
            if 1 < moment.year < 9999:
                return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).isoformat()
        return None


def file_name(captured: Captured) -> str:
    """The last piece of the path that the metadata or the uri gives."""
    path = text_of(captured.metadata, "filename", "path") or unquote(captured.uri, errors="replace")
    return path.replace("\\", "/").rpartition("/")[2]


def labelled(label: str, value: Any) -> list[tuple[str, str]]:
    return [(label, text) for text in texts(value)]


def _given_properties(metadata: dict[str, Any]) -> Iterator[tuple[str, str]]:
    given = metadata.get("properties")
    named = {name: value for name, value in metadata.items() if name not in _READ_APART}
    if isinstance(given, dict):
        named |= given
    else:
        yield from map(split_property, texts(given))
    yield from labelled("tag", metadata.get("tags"))
    for label, value in named.items():
        yield from labelled(label, value)


def _properties(pairs: Pairs) -> list[str]:
    found: dict[str, None] = {}
    for name, given in pairs:
        if value := " ".join(_storable(given).split()):
            label = "_".join(_storable(name).replace(":", " ").split()) or "general"
            found[f"{label[0]}-{label[2:]}:{value}" if label[:2].lower() == "e_" else f"{label}:{value}"] = None
    return list(found)


def _fits(text: str) -> bool:
    return len(text.encode()) <= limits.PROPERTY_BYTES


def _storable(text: str) -> str:
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub(lambda found: " " if found[0] == "\0" else "\ufffd", text)


def _name(text: str) -> str:
    data = (text := _storable(text)).encode()
    return text if len(data) <= limits.NAME_BYTES else blake2b(data, digest_size=16).hexdigest()
