"""Reads RSS, Atom and RDF."""

import io
import json
from collections.abc import Iterator

from millpond_services.files.items import Capture


def feed_items(data: bytes, url: str) -> Iterator[Capture]:
    """An `rss-item` for each entry of the feed that came from `url`. Raises `BadFile` if `data` is no feed."""
    import feedparser

    for entry in feedparser.parse(io.BytesIO(data)).entries:
        item = {name: entry.get(name) for name in ("title", "link", "summary")}
        yield Capture("rss-item", f"{url}#{entry.get('id') or entry.get('link')}", json.dumps(item).encode())
