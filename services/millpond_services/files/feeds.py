"""Reads RSS, Atom and RDF."""

import io
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from millpond_services.files.dates import BadDate, read_date
from millpond_services.files.items import BadFile, Capture
from millpond_services.files.names import Names, digest

_END = re.compile(rb"</(\w+:)?(rss|channel|feed|RDF)\s*>")


def feed_items(data: bytes, url: str) -> Iterator[Capture]:
    """An `rss-item` for each entry of the feed that came from `url`. Raises `BadFile` if `data` is no feed."""
    names = Names(url)
    for entry in feed_entries(data, url):
        payload = json.dumps(entry).encode()
        yield Capture("rss-item", names.next(entry.get("id") or entry.get("link") or digest(payload)), payload)


def feed_entries(data: bytes, url: str = "") -> list[dict[str, Any]]:
    """The payload of each entry. Relative links are resolved if `url` is on the web."""
    import feedparser

    headers = {"content-location": url, "content-type": "application/xml"} if url.startswith("http") else None
    try:
        # Given bytes or text rather than a stream, the library would take them for a path or URL to open.
        feed = feedparser.parse(io.BytesIO(data), response_headers=headers, sanitize_html=False)
    except Exception:  # Its lenient parser fails in many ways on damaged XML.
        raise BadFile("corrupt: the feed's XML is damaged") from None
    broken = feed.get("bozo") and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe)
    if not feed.entries and broken:
        raise BadFile("corrupt: not a feed, or its XML is damaged")
    # A bare ampersand is forgiven; a missing end means missing items.
    if broken and not _END.search(data[-4096:].replace(b"\0", b"")):
        raise BadFile("corrupt: the feed is cut short")
    if not feed.entries and not feed.get("version"):
        raise BadFile("not an RSS, Atom or RDF feed")
    return [_payload(entry, feed.feed.get("title")) for entry in feed.entries]


def _payload(entry: Any, feed_title: str | None) -> dict[str, Any]:
    fields = {
        "id": entry.get("id"),
        "title": _typed(entry.get("title_detail")) or entry.get("title"),
        "link": entry.get("link"),
        "author": entry.get("author"),
        "contributors": [person.get("name") or person.get("email") for person in entry.get("contributors", ())],
        "published": _time(entry),
        "summary": _typed(entry.get("summary_detail")),
        "content": _typed(max(entry.get("content") or [{}], key=lambda content: len(content.get("value", "")))),
        "tags": [tag.get("term") or tag.get("label") for tag in entry.get("tags", ())],
        "enclosures": [enclosure.get("href") for enclosure in entry.get("enclosures", ())],
        "feed": feed_title,
    }
    if not fields["summary"] and not fields["content"]:
        fields["summary"] = entry.get("summary")
    return {"title": ""} | {name: value for name, value in fields.items() if value}


def _typed(detail: Any) -> dict[str, str] | None:
    return {"type": detail.get("type"), "value": detail["value"]} if detail and detail.get("value") else None


def _time(entry: Any) -> str | None:
    for name in ("published", "created", "updated"):
        if parsed := dict.get(entry, f"{name}_parsed"):
            # The library answers in UTC, but "yesterday" in the text is counted from the writer's own offset.
            with suppress(BadDate, OverflowError):
                if (moment := read_date(entry[name])).utctimetuple()[:6] == parsed[:6]:
                    return moment.isoformat() if moment.tzinfo or ":" not in entry[name] else f"{moment.isoformat()}Z"
            return time.strftime("%Y-%m-%dT%H:%M:%SZ", parsed)
    return None
