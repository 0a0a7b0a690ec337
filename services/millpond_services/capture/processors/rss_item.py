"""`rss-item`: one entry of a feed, as JSON, as its XML, or as text."""

import re
from collections.abc import Iterator
from typing import Any

from millpond.wire.ingest import NewRecord
from millpond_services.capture.processors.base import Captured, Unreadable
from millpond_services.capture.processors.markup import html_text, is_html
from millpond_services.capture.processors.payloads import first, read_json, read_text, text_of
from millpond_services.capture.processors.records import DATE_FIELDS, Records, labelled
from millpond_services.files.feeds import feed_entries
from millpond_services.files.items import BadFile

_XML = re.compile(rb"<(item|entry|rss|feed|rdf:RDF)[\s>]")
_WRAPPERS = {
    b"item": b'<rss version="2.0"><channel>%s</channel></rss>',
    b"entry": b'<feed xmlns="http://www.w3.org/2005/Atom">%s</feed>',
}


def process(captured: Captured) -> Iterator[NewRecord]:
    for entry in _entries(captured.payload):
        fields = {name.lower(): value for name, value in entry.items()}
        title = _text(fields, "title")
        content = _text(fields, "content", "content:encoded", "content_html", "content_text", "body", "text", "html")
        summary = _text(fields, "summary", "description")
        if " ".join(summary.split()).rstrip(".…[] ") in " ".join(content.split()):
            summary = ""
        link = text_of(fields, "link", "url")
        shared = [("url", link), *labelled("author", first(fields, "author", "authors", "creator"))]
        shared += labelled("contributor", fields.get("contributors"))
        shared += labelled("feed", first(fields, "feed", "feed_title"))
        shared += labelled("tag", first(fields, "tags", "categories", "category"))
        shared += labelled("enclosure", first(fields, "enclosures", "enclosure"))
        dates = map(fields.get, ("date_published", *DATE_FIELDS, "date_modified"))
        records = Records(captured, title=title, dates=dates, shared=shared)
        bare = records.title or link or text_of(fields, "id", "guid") or " ".join(value for _, value in shared).strip()
        yield from records.of(f"{summary}\n\n{content}".strip() or bare or "(no text)")
        yield from records.rest()


def _entries(payload: bytes) -> list[dict[str, Any]]:
    if (given := read_json(payload)) is not None:
        entries = given if isinstance(given, list) else [given]
        if not all(isinstance(entry, dict) and entry for entry in entries):
            raise Unreadable("corrupt: a feed item is an object with fields such as `title`, `link` and `summary`")
        return entries
    if not (root := _XML.search(payload, 0, 1024)):
        return [{"content": read_text(payload)}]
    try:
        return feed_entries(_WRAPPERS[root[1]] % payload[root.start() :] if root[1] in _WRAPPERS else payload)
    except BadFile as error:
        raise Unreadable(str(error)) from None


def _text(fields: dict[str, Any], *names: str) -> str:
    """A feed says which fields are HTML, and `feed_entries` passes that on; other senders leave it to be seen."""
    value, text = first(fields, *names), text_of(fields, *names)
    declared = value.get("type") if isinstance(value, dict) else None
    return html_text(text) if ("html" in str(declared) if declared else is_html(text)) else text
